"""Makes one transaction for the table out of what Lance committed to a view."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tiltyard._history import Snapshot
from tiltyard._outcomes import Invalid, Unsupported
from tiltyard.schema_pb2 import Field
from tiltyard.service_pb2 import StagedTransaction
from tiltyard.table_pb2 import IndexMetadata
from tiltyard.transaction_pb2 import CreateIndex, Transaction

_REUSE_ENTRY = "__lance_frag_reuse"


class ViewCommit(NamedTuple):
    transaction: Transaction
    #: The view's index segments after it.
    indices: Sequence[IndexMetadata]


def transaction_of(commits: Sequence[ViewCommit], head: Snapshot, reserved: range) -> StagedTransaction | None:
    """`commits` are in order, and followed a copy of `head`. None if they changed nothing."""
    commits = [commit for commit in commits if not commit.transaction.HasField("reserve_fragments")]
    if not commits:
        return None
    staged = StagedTransaction(transaction=commits[0].transaction)
    transaction = staged.transaction
    if all(commit.transaction.HasField("create_index") for commit in commits):
        transaction.create_index.CopyFrom(_index_changes(commits, head))
        if not transaction.create_index.ListFields():
            return None
    elif len(commits) > 1:
        raise Invalid(f"Lance made {len(commits)} commits, and a later one reads a version that the table never had")
    elif transaction.HasField("rewrite"):
        _complete_rewrite(staged, commits[0].indices, head, reserved)
    elif transaction.HasField("merge") or transaction.HasField("project"):
        # Older releases do not say this, and the change would then conflict with every write.
        change = transaction.merge if transaction.HasField("merge") else transaction.project
        change.preserves_nullability |= not _forbids_a_null(head.manifest.fields, change.schema)
    transaction.read_version = head.version
    return staged


def _index_changes(commits: Sequence[ViewCommit], head: Snapshot) -> CreateIndex:
    """Goes by the manifests, since some releases replace an index by name, and do not list what went."""
    changes = [commit.transaction.create_index for commit in commits]
    # A release leaves the indices that it does not know out of its manifests, and those must stay.
    names = {segment.name for change in changes for segment in (*change.new_indices, *change.removed_indices)}
    before, after = (
        {segment.uuid.uuid: segment for segment in segments if segment.name in names}
        for segments in (head.indices, commits[-1].indices)
    )
    net = CreateIndex(
        new_indices=[segment for id, segment in after.items() if id not in before],
        removed_indices=[segment for id, segment in before.items() if id not in after],
    )
    for segment in net.new_indices:
        segment.dataset_version = min(segment.dataset_version, head.version)
    return net


def _complete_rewrite(
    staged: StagedTransaction, indices: Iterable[IndexMetadata], head: Snapshot, reserved: range
) -> None:
    known = {segment.uuid.uuid for segment in head.indices}
    for segment in indices:
        if segment.name == _REUSE_ENTRY and segment.uuid.uuid not in known:
            staged.reuse_entry.CopyFrom(segment)
    if reserved:
        staged.reserved.first, staged.reserved.count = reserved.start, len(reserved)
        return
    if staged.transaction.rewrite.rewritten_indices or staged.HasField("reuse_entry"):
        raise Unsupported("a compaction that remaps indices has to reserve its fragment ids first: call `compact()`")
    # The view gave out ids that the table may have given to others.
    for group in staged.transaction.rewrite.groups:
        for fragment in group.new_fragments:
            fragment.id = 0


def _forbids_a_null(before: Iterable[Field], after: Iterable[Field]) -> bool:
    """Whether rows that fit the old schema might not fit the new one."""
    old = {field.id: field for field in before}
    return any(
        old[field.id].nullable if field.id in old else field.parent_id == -1 or field.parent_id in old
        for field in after
        if not field.nullable
    )


def only_adds_nullable_columns(head: Snapshot, transaction: Transaction) -> bool:
    kept = {field.id for field in transaction.merge.schema}
    return transaction.merge.preserves_nullability and all(field.id in kept for field in head.manifest.fields)
