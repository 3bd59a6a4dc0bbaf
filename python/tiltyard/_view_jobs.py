"""Stages the operations that stock pylance runs on a view. It imports pylance only once one is run."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from tiltyard import _indices
from tiltyard._history import Snapshot
from tiltyard._jobs import Attempt, Guard, Job
from tiltyard._keys import keys_of
from tiltyard._outcomes import Receipt
from tiltyard._pylance import keeping_null_structs, misuses_indices
from tiltyard._staged import Counted
from tiltyard._view_commits import only_adds_nullable_columns

if TYPE_CHECKING:
    import lance

    from tiltyard._views import View


def call(attempt: Attempt, operation: Callable[[lance.LanceDataset], object]) -> Counted | None:
    with attempt.view() as view:
        operation(view.open())
        return finish(view)


def finish(view: View, on: Sequence[str] = ()) -> Counted | None:
    """`on` names the key of a merge-insert, since Lance does not always record which keys it inserted."""
    keys = None
    if on:
        dataset, known = view.open(), {fragment.id for fragment in view.head.manifest.fragments}
        new = [fragment for fragment in dataset.get_fragments() if fragment.fragment_id not in known]
        rows = dataset.scanner(columns=list(on), fragments=new).to_table() if new else dataset.schema.empty_table()
        keys = keys_of(dataset, rows, on)
    staged = view.finish()
    return Counted(staged, view.head, inserted_keys=keys) if staged else None


def update(attempt: Attempt, values: Mapping[str, Any], where: str | None) -> Counted | None:
    with attempt.view(hides_indices=misuses_indices()) as view:
        dataset = view.open()
        expressions = {column: _as_sql(column, value, dataset) for column, value in values.items()}
        count = dataset.update(expressions, where and keeping_null_structs(where, dataset.schema))["num_rows_updated"]
        if staged := finish(view):
            staged.counts["updated"] = count
        return staged


def _as_sql(column: str, value: Any, dataset: lance.LanceDataset) -> str:
    from tiltyard._schemas import columns_in
    from tiltyard._source import Source

    if isinstance(value, str):
        return value
    if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
        raise TypeError(f'the value of "{column}" must be SQL, a finite number, a boolean or None')
    # Lance would cut a fraction off, or let a float overflow.
    list(Source({column: [value]}).read(columns_in(dataset.schema)))
    return "NULL" if value is None else str(value)


def add_columns(attempt: Attempt, columns: Any, options: Mapping[str, Any]) -> Counted | None:
    if staged := call(attempt, lambda dataset: dataset.add_columns(columns, **options)):
        staged.leave_new_rows_null = only_adds_nullable_columns(attempt.head, staged.work.transaction)
    return staged


def create_index(attempt: Attempt, column: str, kind: str, options: Mapping[str, Any]) -> Counted | None:
    return call(attempt, lambda dataset: _indices.create(dataset, column, kind, options))


def optimize_indices(attempt: Attempt, options: Mapping[str, Any], only: set[str] | None = None) -> Counted | None:
    if not attempt.head.indices and not options.get("index_names"):
        return None
    with attempt.view() as view:
        _indices.optimize(view.open(), view.head, options, only)
        return finish(view)


def compact(job: Job, options: Mapping[str, Any]) -> Receipt | None:
    table, covering = job.table, set[str]()

    def stage(attempt: Attempt) -> Counted | None:
        covering.clear()
        if not attempt.head.indices:
            return attempt.stager().compact(options)
        if staged := _compact_with_indices(attempt, options):
            old = (fragment.id for group in staged.work.transaction.rewrite.groups for fragment in group.old_fragments)
            covering.update(_indices.covering(old, attempt.head))
        return staged

    receipt = job.run(stage)
    if receipt and covering and not receipt.duplicate:
        # Lance cannot carry some kinds of index over to the new fragments, so those are built again.
        lost = covering - _indices.covering(receipt.new_fragment_ids, table.snapshot())
        if lost:
            Job(table, Guard.LAYOUT).run(lambda attempt: optimize_indices(attempt, {}, only=lost))
    return receipt


def _compact_with_indices(attempt: Attempt, options: Mapping[str, Any]) -> Counted | None:
    from lance.optimize import Compaction

    dataset = attempt.stager().open_to_write()
    if not Compaction.plan(dataset, dict(options)).tasks:
        return None
    if attempt.table._settings.sends_rows:
        _indices.check_all_are_readable(dataset, attempt.head)
    attempt = attempt._replace(head=attempt.with_fragments())
    # An index is remapped onto the new fragments' ids, so those must be known first.
    reserved = attempt.table.reserve_fragments(_ids_needed(attempt.head, options))
    with attempt.view(reserved=reserved) as view:
        Compaction.execute(view.open(), dict(options))
        if staged := finish(view):
            staged.keeps_row_order = True
        return staged


def _ids_needed(head: Snapshot, options: Mapping[str, Any]) -> int:
    """More than a compaction can make fragments. Spare ids do no harm."""
    from tiltyard._staging import ROWS_PER_FRAGMENT

    fragments = head.manifest.fragments
    rows = sum(fragment.physical_rows for fragment in fragments)
    count = len(fragments) + rows // (options.get("target_rows_per_fragment") or ROWS_PER_FRAGMENT)
    if most_bytes := options.get("max_bytes_per_file"):
        count += sum(file.file_size_bytes for fragment in fragments for file in fragment.files) // most_bytes
    return int(2 * count + 64)
