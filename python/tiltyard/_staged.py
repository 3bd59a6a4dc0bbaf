"""Work whose files are written, and the message that commits it."""

from __future__ import annotations

import json
import operator
import uuid
from collections.abc import Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tiltyard._history import Snapshot
from tiltyard._keys import InsertedKeys
from tiltyard._operations import Parts, put_fragments, put_operation
from tiltyard.service_pb2 import StagedTransaction
from tiltyard.transaction_pb2 import Transaction

#: So few rows travel as addresses, which a server of any release takes.
FEW_ROWS = 4096
#: Goes with bitmaps. A server too old to know them refuses this address, rather than commit without the rows.
_BITMAPS_GUARD = 2**64 - 1


@dataclass
class Staged:
    """What pylance staged, and what you know about it that pylance does not record."""

    #: A `lance.Transaction`, what `execute_uncommitted` returned, a `LanceOperation`, a list of new
    #: fragments, or one or more results of compaction tasks.
    work: Any
    #: The version that it was staged on. Operations and fragments do not say it themselves. Given
    #: a snapshot, the commit is also refused if the table has been replaced since.
    read_version: int | Snapshot | None = None
    _: KW_ONLY
    properties: Mapping[str, str] | None = None
    #: Delete, Update: the rows that it deletes or moves, in place of deletion files. Either their
    #: `_rowaddr`, in a sequence or an Arrow or numpy array, or by fragment id a portable Roaring bitmap.
    affected_rows: Sequence[int] | Mapping[int, bytes] = ()
    #: Update: the keys that it may insert. See `keys_of`.
    inserted_keys: InsertedKeys | None = None
    #: Rewrite: promises that the rows kept their order. A false promise deletes the wrong rows.
    keeps_row_order: bool = False
    #: Rewrite: for each group, the old `_rowaddr` of each new row. For jobs that sort or cluster.
    row_sources: Sequence[Sequence[int]] = ()
    #: Merge that only adds nullable columns: commit over appends, leaving the columns null in them.
    leave_new_rows_null: bool = False
    #: Creating a table: give its rows ids that survive updates and compaction.
    stable_row_ids: bool = False
    #: Rewrite: what `reserve_fragments` returned. A new fragment with any other id is then refused.
    reserved: range | None = None


@dataclass
class Counted(Staged):
    """Work that this package staged itself. Its `work` may also be a finished message."""

    #: What it does to the table's rows, under the names that a receipt has.
    counts: dict[str, Any] = field(default_factory=dict, kw_only=True)


def put_staged(message: StagedTransaction, work: Any, read_version: int | Snapshot | None = None) -> None:
    """`read_version` is for work that does not give its own."""
    staged = work if isinstance(work, Staged) else Staged(work)
    own_version = _put_work(message, staged.work)
    transaction = message.transaction
    transaction.uuid = transaction.uuid or str(uuid.uuid4())

    read = read_version if staged.read_version is None else staged.read_version
    if isinstance(read, Snapshot):
        message.read_fingerprint, read = read.fingerprint, read.version
    if read is None:
        read = own_version
    if read is None:
        raise ValueError("give the read_version: that of the dataset on which the work was staged")
    if own_version not in (None, read):
        raise ValueError(f"the work was staged on version {own_version}, not {read}")
    transaction.read_version = read
    if staged is work:
        _put_intent(message, staged)


def _put_work(message: StagedTransaction, work: Any) -> int | None:
    """Returns the version that the work says it read."""
    if isinstance(work, StagedTransaction):
        message.CopyFrom(work)
        return work.transaction.read_version
    items = work if isinstance(work, list | tuple) else [work]
    kind = type(items[0]).__name__ if items else "FragmentMetadata"
    if kind == "FragmentMetadata":
        message.transaction.append.SetInParent()
        put_fragments(message.transaction.append.fragments, items)
        return None
    if kind == "RewriteResult":
        message.keeps_row_order = True  # Lance's compaction keeps rows in order.
        return _put_compaction(message.transaction, items)
    # A merge-insert returns its transaction and its counts.
    if kind == "Transaction" and all(isinstance(item, dict) for item in items[1:]):
        return _put_transaction(message, items[0])
    put_operation(message, work)
    return None


def _put_transaction(message: StagedTransaction, transaction: Any) -> int:
    with Parts(transaction) as take:
        message.transaction.uuid = take("uuid")
        message.transaction.tag = take("tag", None) or ""
        message.transaction.transaction_properties.update(take("transaction_properties") or {})
        put_operation(message, take("operation"))
        return int(take("read_version"))


def _put_compaction(message: Transaction, results: Sequence[Any]) -> int:
    versions = set()
    for result in results:
        # Read the result as JSON, because its attributes raise on a table with stable row ids.
        parts = json.loads(result.json())
        group = message.rewrite.groups.add()
        put_fragments(group.old_fragments, parts["original_fragments"])
        put_fragments(group.new_fragments, parts["new_fragments"])
        versions.add(parts["read_version"])
    if len(versions) > 1:
        raise ValueError(f"the compaction tasks read different versions, {sorted(versions)}: commit them one by one")
    return int(versions.pop())


def _put_intent(message: StagedTransaction, staged: Staged) -> None:
    message.transaction.transaction_properties.update(staged.properties or {})
    _put_affected_rows(message, staged.affected_rows)
    for field_id, values in (staged.inserted_keys or {}).items():
        column: Any = message.inserted_keys.add(field_id=field_id)
        (column.strings if values and isinstance(values[0], bytes) else column.integers).extend(values)
    message.keeps_row_order |= staged.keeps_row_order
    for addresses in staged.row_sources:
        message.row_sources.add(addresses=addresses)
    message.leave_new_rows_null = staged.leave_new_rows_null
    message.stable_row_ids = staged.stable_row_ids
    if staged.reserved is not None:
        message.reserved.first, message.reserved.count = staged.reserved.start, len(staged.reserved)


def _address(value: Any) -> int:
    # A mask of rows would otherwise pass for the addresses 0 and 1. numpy's bool is no subclass of Python's.
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        raise TypeError("affected_rows must hold row addresses, not booleans")
    return operator.index(value)


def _put_affected_rows(message: StagedTransaction, rows: Any) -> None:
    if not isinstance(rows, Mapping):
        rows = rows if isinstance(rows, Sized) else list(rows)
        if len(rows) <= FEW_ROWS:
            message.affected_rows.extend(map(_address, rows.to_pylist() if hasattr(rows, "to_pylist") else rows))
            return
        from tiltyard._bitmaps import bitmaps_of

        rows = bitmaps_of([rows])
    if rows:
        message.affected_bitmaps.update(rows)
        message.affected_rows.append(_BITMAPS_GUARD)
