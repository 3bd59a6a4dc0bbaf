"""Committing what pylance staged, as it is."""

from __future__ import annotations

import pickle
import uuid
from pathlib import Path

import lance
import pytest
from lance.dataset import Index
from lance.fragment import write_fragments
from lance.optimize import Compaction

import tiltyard
from harness import Server, assert_sound, contents, entries, ids_in, rows, staged_append
from tiltyard import Staged

Op = lance.LanceOperation


def staged_upsert(table: tiltyard.Table, ids: list[int], value: int) -> object:
    merge = table.dataset().merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    return merge.execute_uncommitted(rows(ids, value))


def test_fragments_transactions_and_operations(server: Server, root: Path) -> None:
    table = server.table()
    table.commit(write_fragments(rows(range(4)), root / "t.lance", mode="create", return_transaction=True))
    dataset = table.dataset()
    # All staged on version 1, in one fragment.
    fragments = write_fragments(rows([4]), dataset)
    delete = Op.Delete([dataset.get_fragment(0).delete("id = 0")], [], "id = 0")
    upserts = [staged_upsert(table, [1], 1), staged_upsert(table, [2], 2)]
    table.commit(Staged(fragments, 1, properties={"job": "7"}))
    table.commit(delete, 1)
    for upsert in upserts:
        table.commit(upsert)
    assert contents(table) == [(1, 1), (2, 2), (3, 0), (4, 0)]
    assert entries(table)[1].properties == {"job": "7"}
    table.commit(Op.Restore(1), table.snapshot())
    assert ids_in(table) == [0, 1, 2, 3]
    assert_sound(table)


@pytest.mark.parametrize("stable_row_ids", [False, True])
def test_a_finished_compaction(server: Server, stable_row_ids: bool) -> None:
    table = server.table()
    for first in range(0, 8, 2):
        table.append(rows([first, first + 1]), stable_row_ids=stable_row_ids)
    dataset = table.dataset()
    results = [task.execute(dataset) for task in Compaction.plan(dataset, {"target_rows_per_fragment": 4}).tasks]
    table.delete("id = 5")
    table.commit(pickle.loads(pickle.dumps(results)))
    assert (ids_in(table), table.snapshot().fragment_count) == ([0, 1, 2, 3, 4, 6, 7], 2)
    assert_sound(table)


def test_a_rewrite_that_sorts_into_reserved_fragments(table: tiltyard.Table) -> None:
    reserved = table.reserve_fragments(2, key="sort")
    assert reserved == table.reserve_fragments(2, key="sort") == range(1, 3)
    dataset = table.dataset()
    ordered = dataset.to_table(with_row_address=True).sort_by([("id", "descending")])
    (fragment,) = write_fragments(ordered.drop_columns("_rowaddr"), dataset)
    fragment.id = reserved[1]
    rewrite = Op.Rewrite([Op.RewriteGroup([dataset.get_fragment(0).metadata], [fragment])], [])
    table.delete("id < 7")
    table.commit(Staged(rewrite, dataset.version, row_sources=[ordered["_rowaddr"].to_pylist()]))
    assert table.dataset().get_fragment(2).to_table()["id"].to_pylist() == [9, 8, 7]


def test_a_new_column_over_an_append(table: tiltyard.Table) -> None:
    fragment, schema = table.dataset().get_fragment(0).merge_columns({"twice": "id * 2"})
    table.append(rows([10]))
    with pytest.raises(tiltyard.RetryableConflict):
        table.commit(Op.Merge([fragment], schema), 1)
    assert table.commit(Staged(Op.Merge([fragment], schema), 1, leave_new_rows_null=True)).fragments_left_null == (1,)
    assert table.dataset().to_table()["twice"].to_pylist() == [*range(0, 20, 2), None]


def test_an_index_that_outlives_a_compaction(table: tiltyard.Table) -> None:
    table.append(rows([10]))
    dataset, segment = table.dataset(), str(uuid.uuid4())
    dataset.create_scalar_index("id", "BTREE", name="by_id", fragment_ids=[0, 1], fragment_uuid=segment)
    dataset.merge_index_metadata(segment, "BTREE")
    index = Index(segment, "by_id", [0], 2, {0, 1}, 0)
    index.index_details = ("/lance.table.BTreeIndexDetails", b"")
    table.commit(Op.CreateIndex([index], []), 2)
    assert [index.name for index in table.snapshot().indices] == ["by_id"]
    table.commit(Op.UpdateConfig(Op.UpdateMap({"tiltyard.defer_index_remap": "btree"})), 3)
    table.delete("id = 1")
    assert table.compact()
    query = table.dataset().scanner(filter="id IN (1, 2, 10)")
    assert "ScalarIndexQuery" in query.explain_plan()
    assert sorted(query.to_table()["id"].to_pylist()) == [2, 10]


def test_a_uuid_commits_once(table: tiltyard.Table) -> None:
    staged, other = staged_append(table, [10]), staged_append(table, [11])
    first, second = table.commit(staged), table.commit(staged)
    assert (first.uuid, second.offset, second.duplicate) == (staged.uuid, first.offset, True)
    other.uuid = staged.uuid
    with pytest.raises(tiltyard.Invalid, match="other content"):
        table.commit(other)
    assert ids_in(table) == list(range(11))


def test_a_conflict_names_the_winner_even_after_pickling(table: tiltyard.Table) -> None:
    late = staged_upsert(table, [3], 1)
    table.upsert(rows([3], 2), on="id")
    with pytest.raises(tiltyard.RetryableConflict) as refusal:
        table.commit(late)
    conflict = pickle.loads(pickle.dumps(refusal.value))
    assert isinstance(conflict, tiltyard.RetryableConflict)
    assert (conflict.version, conflict.operation, conflict.rows) == (2, "Update", (3,))


def test_an_expected_version(table: tiltyard.Table) -> None:
    table.commit(staged_append(table, [10]), expect_version=1)
    with pytest.raises(tiltyard.Conflict) as refusal:
        table.commit(staged_append(table, [11]), expect_version=1)
    assert (refusal.value.expected_version, refusal.value.version) == (1, 2)


def test_an_atomic_commit_is_all_or_nothing(root: Path, table: tiltyard.Table) -> None:
    delete = Staged(Op.Delete([], [], ""), 1, affected_rows=[0])
    lost = staged_append(table, [10])
    (root / "t.lance/data" / lost.operation.fragments[0].files[0].path).unlink()
    with pytest.raises(tiltyard.Invalid, match=lost.operation.fragments[0].files[0].path):
        table.commit_atomic([delete, lost], key="swap")
    assert ids_in(table) == list(range(10))

    receipt = table.commit_atomic([delete, staged_append(table, [10])], key="swap")
    again = table.commit_atomic([staged_append(table, [11]), staged_append(table, [12]), delete], key="swap")
    assert (receipt.version, again.offset, again.duplicate) == (2, receipt.offset, True)
    assert (ids_in(table), entries(table)[1].operation) == (list(range(1, 11)), "Delete+Append")
    assert table.find(key="swap") == entries(table)[1]


def test_a_stream_keeps_its_order_and_one_fault_fails_no_other(table: tiltyard.Table) -> None:
    appends = 1500  # More than the server takes from a stream at once.
    # Even if each append gets a version of its own, this version does not exist.
    restore = Staged(Op.Restore(10 * appends), 1)
    works: list[object] = [*[Op.Append([])] * appends, restore, staged_append(table, [10])]
    results = table.commit_all(works, 1, key="batch")
    refusal = results.pop(appends)
    assert isinstance(refusal, tiltyard.Error)
    assert str(10 * appends) in str(refusal)
    assert [r.offset for r in results if isinstance(r, tiltyard.Receipt)] == list(range(1, appends + 2))
    again = table.commit_all([staged_append(table, [11])], key="batch")
    assert [isinstance(r, tiltyard.Receipt) and r.duplicate for r in again] == [True]
    assert (ids_in(table), table.commit_all([])) == (list(range(11)), [])
