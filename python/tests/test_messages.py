"""What the client makes of each operation is what pylance writes in its own .txn file."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pytest
from lance.dataset import Index
from lance.fragment import write_fragments
from lance.optimize import Compaction

import tiltyard
from harness import request_for, rows
from tiltyard import Staged
from tiltyard.transaction_pb2 import Transaction

Op = lance.LanceOperation


def upsert(dataset: lance.LanceDataset, data: pa.Table) -> Any:
    merge = dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    return merge.execute_uncommitted(data)[0].operation


def merge(dataset: lance.LanceDataset) -> Any:
    merged = [fragment.merge_columns({"twice": "id * 2"}) for fragment in dataset.get_fragments()]
    return Op.Merge([fragment for fragment, _ in merged], merged[0][1])


def replace(dataset: lance.LanceDataset) -> Any:
    (fragment,) = write_fragments(wide(range(10)), dataset)
    return Op.DataReplacement([Op.DataReplacementGroup(0, fragment.files[0])])


def index(fragment_ids: set[int]) -> Callable[[lance.LanceDataset], Any]:
    return lambda dataset: Op.CreateIndex([Index(str(uuid.uuid4()), "by_id", [0], 1, fragment_ids, 0)], [])


def rewrite(dataset: lance.LanceDataset) -> Any:
    old = [fragment.metadata for fragment in dataset.get_fragments()]
    return Op.Rewrite([Op.RewriteGroup(old, write_fragments(dataset.to_table(), dataset))], [])


def wide(ids: range) -> pa.Table:
    return rows(ids).append_column("note", pa.array(["é"] * len(ids)))


OPERATIONS: dict[str, Callable[[lance.LanceDataset], Any]] = {
    "append": lambda dataset: Op.Append(write_fragments(wide(range(3)), dataset)),
    "delete": lambda dataset: Op.Delete([dataset.get_fragment(0).delete("id < 3")], [1], "id < 3"),
    "overwrite": lambda dataset: (
        write_fragments(rows([1]), dataset, mode="overwrite", return_transaction=True).operation
    ),
    "upsert": lambda dataset: upsert(dataset, wide(range(18, 22))),
    "upsert of some columns": lambda dataset: upsert(dataset, rows([1, 2], 7)),
    "merge": merge,
    "project": lambda dataset: Op.Project(lance.schema.LanceSchema.from_pyarrow(rows([]).schema)),
    "replace": replace,
    "restore": lambda dataset: Op.Restore(1),
    "rewrite": rewrite,
    "index": index({0, 1}),
    "index of many fragments": index({*range(5000), 70_000, 2**31}),
    "config": lambda dataset: Op.UpdateConfig(
        Op.UpdateMap({"a": "1", "b": None}), None, Op.UpdateMap({}, True), {1: Op.UpdateMap({"unit": "m"})}
    ),
}


def make(folder: Path, stable_row_ids: bool = False) -> lance.LanceDataset:
    return lance.write_dataset(wide(range(20)), folder, max_rows_per_file=10, enable_stable_row_ids=stable_row_ids)


def recorded(folder: Path, pattern: str) -> list[Transaction]:
    return [Transaction.FromString(file.read_bytes()) for file in folder.glob(f"_transactions/{pattern}.txn")]


# With stable row ids, only Lance's own compaction can make a Rewrite.
CASES = [(name, stable) for name in OPERATIONS for stable in (False, True) if (name, stable) != ("rewrite", True)]


@pytest.mark.parametrize(("name", "stable_row_ids"), CASES)
def test_an_operation_is_encoded_as_pylance_does(tmp_path: Path, name: str, stable_row_ids: bool) -> None:
    dataset = make(tmp_path, stable_row_ids)
    transaction = lance.Transaction(1, OPERATIONS[name](dataset), transaction_properties={"job": "7"})
    ours = request_for(transaction).transactions[0].transaction
    lance.LanceDataset.commit(dataset, transaction)
    assert [ours] == recorded(tmp_path, f"*-{transaction.uuid}")


def test_a_compaction_is_encoded_as_pylance_does(tmp_path: Path) -> None:
    dataset = make(tmp_path)
    dataset.delete("id = 4")
    results = [task.execute(dataset) for task in Compaction.plan(dataset, {}).tasks]
    ours = request_for(results).transactions[0]
    Compaction.commit(dataset, results)
    assert [ours.transaction.rewrite] == [t.rewrite for t in recorded(tmp_path, "*") if t.HasField("rewrite")]
    assert (ours.transaction.read_version, ours.keeps_row_order) == (2, True)


def test_an_unknown_attribute_is_refused_only_when_it_is_set(tmp_path: Path) -> None:
    (fragment,) = write_fragments(rows([1]), tmp_path)
    fragment.something_new = []
    assert request_for(Staged([fragment], 1)).transactions[0].transaction.append.fragments[0].physical_rows == 1
    fragment.something_new = ["something new"]
    with pytest.raises(tiltyard.Invalid, match="unsupported: something_new of FragmentMetadata"):
        request_for(Staged([fragment], 1))
    with pytest.raises(tiltyard.Invalid, match="blobs_op"):
        request_for(lance.Transaction(1, Op.Append([]), blobs_op=Op.Append([])))


def test_the_read_version_is_never_guessed() -> None:
    with pytest.raises(ValueError, match="give the read_version"):
        request_for(Op.Restore(1))
    with pytest.raises(ValueError, match="staged on version 3, not 4"):
        request_for(Staged(lance.Transaction(3, Op.Restore(1)), 4))
    with pytest.raises(TypeError, match="cannot commit an object of type Table"):
        request_for(Staged(rows([1]), 1))


def test_keys_are_spelt_in_the_tables_types_and_order(tmp_path: Path) -> None:
    schema = pa.schema({"day": pa.date32(), "name": pa.string(), "big": pa.uint64(), "real": pa.float64()})
    dataset = lance.write_dataset(schema.empty_table(), tmp_path)
    data = pa.table(
        {
            "name": pa.array(["é", None], pa.large_string()),
            "day": pa.array([2 * 86_400_000, 0], pa.date64()),
            "big": pa.array([2**64 - 1, 0], pa.uint64()),
            "real": [0.5, 1.0],
        }
    )
    keys = tiltyard.keys_of(dataset, data, ["big", "name", "day"])
    assert list(keys.items()) == [(0, [2]), (1, ["é".encode()]), (2, [-1])]
    with pytest.raises(TypeError, match="real is of type double"):
        tiltyard.keys_of(dataset, data, "real")
    with pytest.raises(ValueError, match="one or more of the table's columns"):
        tiltyard.keys_of(dataset, data, "other")
