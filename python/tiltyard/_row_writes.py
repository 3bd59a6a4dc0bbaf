"""Sends small writes as rows."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tiltyard._connection import Connection
from tiltyard._history import snapshot_of
from tiltyard._outcomes import Conflict, Invalid, Receipt, Unsupported
from tiltyard.service_pb2 import CommitRequest, Outcome, RowWrite, SnapshotRequest

if TYPE_CHECKING:
    import pyarrow as pa

#: The server's limit. Larger rows are not even sent.
_MOST_BYTES = 16 << 20
#: A handle that was idle for longer asks for the latest version before it writes.
_FRESH_FOR_S = 10.0


@dataclass(frozen=True)
class _Known:
    """What a handle last heard of its table."""

    version: int
    fingerprint: int
    columns: Mapping[str, pa.Field]
    takes_rows: bool
    heard_at: float


class RowWriter:
    """Remembers the table's types and a recent version, so that a write takes one call. Safe on any thread."""

    def __init__(self, connection: Connection, table: str) -> None:
        self._connection = connection
        self._table = table
        self._known: _Known | None = None

    def __reduce__(self) -> tuple[Callable[..., RowWriter], tuple[Connection, str]]:
        # Another machine's clock says nothing of when the table was last heard of.
        return RowWriter, (self._connection, self._table)

    def write(self, kind: RowWrite.Kind, rows: pa.Table, on: Sequence[str], key: str, stable_row_ids: bool) -> Receipt:
        """Raises `Unsupported` if the rows have to be staged instead."""
        request = CommitRequest(table=self._table, key=key)
        request.transactions.add(rows=RowWrite(kind=kind, key=on), stable_row_ids=stable_row_ids)
        known = self._known
        if known and known.version and time.monotonic() - known.heard_at < _FRESH_FOR_S:
            try:
                return self._send(request, rows, known)
            except Unsupported:
                raise
            except (Invalid, Conflict) as refusal:
                # The table may have new types, or be a new table. But a request that was sent more than
                # once may have reached the old one, and must not be applied to both.
                if refusal.resent:
                    self._known = None
                    raise
        return self._send(request, rows, self._ask())

    def _ask(self) -> _Known:
        from tiltyard._casts import columns_of

        reply = self._connection.ask("GetSnapshot", SnapshotRequest(table=self._table))
        head = snapshot_of(reply, reply.location)
        self._known = _Known(
            head.version, head.fingerprint, columns_of(head.manifest.fields), reply.takes_rows, time.monotonic()
        )
        return self._known

    def _send(self, request: CommitRequest, rows: pa.Table, known: _Known) -> Receipt:
        import pyarrow as pa

        from tiltyard._arrow import to_ipc
        from tiltyard._casts import fit

        if not known.takes_rows:
            raise Unsupported("the server is of a release that takes no rows")
        write = request.transactions[0]
        if not known.version and (blank := [field.name for field in rows.schema if pa.types.is_null(field.type)]):
            raise Invalid(f'column "{blank[0]}" has no type to make the table with: give it as a pyarrow array')
        if known.version and not rows.num_columns:
            # An empty list names no columns. Whatever its kind, it does as much as an insert of no rows.
            rows = pa.schema(known.columns.values()).empty_table()
            write.rows.Clear()
        rows = fit(rows, known.columns)
        if rows.get_total_buffer_size() > _MOST_BYTES and rows.nbytes > _MOST_BYTES:
            raise Unsupported(f"the rows take more than {_MOST_BYTES} bytes")
        write.rows.arrow_ipc = to_ipc(rows)
        write.transaction.read_version, write.read_fingerprint = known.version, known.fingerprint

        def hear(outcome: Outcome) -> None:
            if known.version and outcome.status == Outcome.COMMITTED:
                self._known = replace(
                    known, version=outcome.head_version, fingerprint=outcome.head_fingerprint, heard_at=time.monotonic()
                )
            elif outcome.status == Outcome.UNKNOWN:
                self._known = None  # That version may be behind the log's horizon.

        return self._connection.submit("Commit", request, hear)
