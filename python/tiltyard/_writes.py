"""Appends, upserts and deletes by key: sent as rows where that gives the same result, and staged otherwise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tiltyard._history import Snapshot
from tiltyard._jobs import Attempt, Job
from tiltyard._keys import Keep, key_columns, rows_to_keep
from tiltyard._outcomes import BadInput, Receipt, Unsupported
from tiltyard._staged import Counted
from tiltyard._table_base import checked_key, key_or_random
from tiltyard.service_pb2 import CommitRequest, RowWrite

if TYPE_CHECKING:
    import pyarrow as pa

    from tiltyard._schemas import Columns
    from tiltyard._source import Source


@dataclass(frozen=True)
class Write:
    kind: RowWrite.Kind
    on: tuple[str, ...] = ()
    stable_row_ids: bool = False
    keep: Keep = None
    condition: str | None = None

    def run(self, job: Job, data: Any) -> Receipt:
        from tiltyard._source import Source

        checked_key(job.key)
        table = job.table
        try:
            source = Source(data if table._settings.sends_rows else self._with_nulls_as_released(data))
            if not source.start:
                return table._first_receipt(job.key) or table._empty_receipt()
            # Both ways share one key, so that at most one of them can ever commit.
            return self._send_or_stage(replace(job, key=key_or_random(job.key)), source)
        except BadInput:
            if first := table._first_receipt(job.key):
                return first
            raise

    def _with_nulls_as_released(self, data: Any) -> Any:
        """A plain `Client` has always stored nulls for the first row's columns where later rows lack them."""
        is_list_of_rows = isinstance(data, list) and data and all(isinstance(row, dict) for row in data)
        if self.kind == RowWrite.UPSERT and is_list_of_rows and all(row.keys() <= data[0].keys() for row in data):
            return [dict.fromkeys(data[0]) | row for row in data]
        return data

    def _send_or_stage(self, job: Job, source: Source) -> Receipt:
        reason = ""
        if job.table._settings.sends_rows:
            try:
                return self._send(job, source)
            except Unsupported as refusal:
                reason = f"{refusal}. "
        require_pylance(reason)
        return job.run(lambda attempt: self._stage(attempt, source)) or job.table._empty_receipt()

    def _send(self, job: Job, source: Source) -> Receipt:
        if not source.is_small:
            raise Unsupported("the rows are too large to send")
        if self.condition is not None:
            raise Unsupported("a condition depends on the rows that are stored")
        request = CommitRequest(table=job.table.name, key=job.key, expect_version=job.expect_version)
        write = request.transactions.add(rows=RowWrite(kind=self.kind, key=self.on), stable_row_ids=self.stable_row_ids)
        write.transaction.transaction_properties.update(job.properties or {})
        return job.table._row_writer.write(request, lambda head, columns: self._rows_for(head, columns, source))

    def _rows_for(self, head: Snapshot, columns: Columns, source: Source) -> pa.Table:
        import pyarrow as pa

        from tiltyard._schemas import check_all_have_types, columns_in
        from tiltyard._source import MOST_ROW_BYTES, size_of

        self._check_row_ids(head)
        if not head.version:
            columns = columns_in(source.own_schema())
            check_all_have_types(columns.values())
        chunks = list(source.read(columns))
        if sum(size_of(chunk) for chunk in chunks) > MOST_ROW_BYTES:
            raise Unsupported("the rows are too large to send, once they have the table's types")
        rows = chunks[0].rows
        if len(chunks) > 1:
            try:
                rows = pa.concat_tables([chunk.rows for chunk in chunks], promote_options="permissive")
            except pa.ArrowException as failure:
                raise Unsupported(f"the rows do not agree on their types: {failure}") from failure
        if self.kind != RowWrite.UPSERT:
            return rows
        if any(chunk.absent or chunk.rows.num_columns < len(columns) for chunk in chunks):
            key_columns(rows, self.on)  # A misspelt key is the more likely cause.
            raise Unsupported("the rows leave out a column, whose stored values have to be read")
        kept = rows_to_keep(key_columns(rows, self.on), self.keep) if self.keep else None
        return rows if kept is None else rows.filter(kept)

    def _stage(self, attempt: Attempt, source: Source) -> Counted:
        from tiltyard._upserts import stage_upsert

        if attempt.table._settings.sends_rows:
            self._check_row_ids(attempt.head)
        stager = attempt.stager(stable_row_ids=self.stable_row_ids)
        if self.kind == RowWrite.UPSERT:
            return stage_upsert(stager, source, self.on, self.keep, self.condition)
        return stager.append(source, self.on) if self.kind == RowWrite.INSERT else stager.delete_keys(source)

    def _check_row_ids(self, head: Snapshot) -> None:
        if self.stable_row_ids and head.version and not head.stable_row_ids:
            raise BadInput("the table was made without stable row ids, and cannot be given them now")


def require_pylance(reason: str = "") -> None:
    if not find_spec("lance"):
        raise Unsupported(f"{reason}This has to be staged, so install pylance: pip install 'tiltyard[lance]'")
