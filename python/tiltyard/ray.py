"""A sink for Ray Data, which adds all of a dataset's rows to a table in one commit, or none of them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from ray.data import Datasink
from ray.data.block import BlockAccessor

from tiltyard._jobs import Attempt, Guard, Job
from tiltyard._outcomes import BadInput, Receipt
from tiltyard._source import Source
from tiltyard._staged import Counted, put_staged
from tiltyard._table import Table
from tiltyard.service_pb2 import StagedTransaction

__all__ = ["TableSink"]

#: What a task staged, and how many rows that has. None if it had no rows.
_Written = tuple[bytes, int] | None


class TableSink(Datasink):  # type: ignore[misc]
    """For `dataset.write_datasink`. It creates the table if there is none.

    Tasks only write files, and never call the server. The driver commits the files of the one attempt at each
    task that Ray took, so a task that is run again adds nothing. With a `key`, neither does a whole job.
    """

    def __init__(self, table: Table, *, key: str | None = None, min_rows_per_file: int = 100_000) -> None:
        #: Set when the write has ended.
        self.receipt: Receipt | None = None
        self._job = Job(table, Guard.ROWS, key)
        self._min_rows = min_rows_per_file
        self._held = ExitStack()
        self._attempt: Attempt | None = None

    def __getstate__(self) -> dict[str, Any]:
        # The lease stays with the driver.
        return vars(self) | {"_held": None, "_attempt": self._attempt and self._attempt._replace(lease=None)}

    @property
    def min_rows_per_write(self) -> int:
        return self._min_rows

    def on_write_start(self, *schema: object, **named: object) -> None:
        self.receipt = self._job.table._first_receipt(self._job.key)
        self._attempt = self._held.enter_context(self._job.attempt())

    def write(self, blocks: Iterable[Any], ctx: object) -> _Written:
        assert self._attempt
        tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
        source = Source(() if self.receipt else (table for table in tables if table.num_rows))
        if not source.start:
            return None
        staged, message = self._attempt.stager().append(source, ()), StagedTransaction()
        put_staged(message, staged)
        return message.SerializeToString(), staged.counts["inserted"]

    def on_write_complete(self, write_result: Any) -> None:
        assert self._attempt
        with self._held:
            if written := [result for result in write_result.write_returns if result]:
                message = _joined([StagedTransaction.FromString(part) for part, _ in written])
                counts = {"inserted": sum(count for _, count in written)}
                self.receipt = self._job.commit(Counted(message, counts=counts), self._attempt)
            self.receipt = self.receipt or self._job.table._empty_receipt()

    def on_write_failed(self, error: Exception) -> None:
        self._held.close()


def _joined(parts: list[StagedTransaction]) -> StagedTransaction:
    """The parts are all appends, or all create the table."""
    whole = parts[0].transaction
    for part in parts[1:]:
        if whole.HasField("append"):
            whole.append.fragments.extend(part.transaction.append.fragments)
        elif list(whole.overwrite.schema) == list(part.transaction.overwrite.schema):
            whole.overwrite.fragments.extend(part.transaction.overwrite.fragments)
        else:
            raise BadInput("the dataset's blocks differ in their columns or types: call `create_table` first")
    return parts[0]
