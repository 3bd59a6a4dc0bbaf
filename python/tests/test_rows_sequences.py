"""Random sequences of row writes leave what the same writes leave through Lance 13."""

from __future__ import annotations

import os
import random
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pytest

from harness import Server, assert_sound
from lance13 import Lance13

SEEDS = range(int(os.environ.get("TILTYARD_SEEDS", "1")))
SCHEMA = pa.schema([("id", pa.int32()), ("name", pa.string()), ("write", pa.int64()), ("note", pa.string())])
LINEAGE = ["_rowid", "_row_created_at_version", "_row_last_updated_at_version"]


def contents(lance13: Lance13, table: Path, columns: list[str], where: str | None = None) -> list[tuple[Any, ...]]:
    rows = [row for part in lance13.scan(table, where, columns) for row in part.to_pylist()]
    return sorted((tuple(row[name] for name in columns) for row in rows), key=repr)


@pytest.mark.parametrize(
    ("version", "stable", "on"),
    [("2.0", True, ["id"]), ("2.1", True, ["name", "id"]), ("2.2", True, ["name"]), ("2.1", False, ["id"])],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_rows_ids_and_stamps_are_those_of_lance_13(
    server: Server, root: Path, lance13: Lance13, seed: int, version: str, stable: bool, on: list[str]
) -> None:
    """Each write is one version in both tables, so that even the stamps can be compared."""
    dice = random.Random(f"{seed} {version} {stable}")
    ours, theirs = root / "t.lance", root / "theirs.lance"

    def rows(write: int, count: int) -> pa.Table:
        ids = dice.sample(range(-10, 30), count)
        return pa.table([ids, [f"n{i}" for i in ids], [write] * count, [dice.choice([None, "x"])] * count], SCHEMA)

    first = rows(0, 12)
    for path in (ours, theirs):
        lance13.call("create", path, first, version=version, stable=stable)
    table = server.table(send_rows=True)
    columns = SCHEMA.names + (LINEAGE if stable else [])
    for write in range(1, 25):
        data = rows(write, dice.randint(1, 6))
        kind = dice.choice(["append", "upsert", "upsert", "upsert", "delete", "stock"])
        if kind == "append":
            # Keys now come twice, and a later upsert changes both rows.
            data = data.drop_columns(["note"]) if write % 2 else data
            assert table.append(data).inserted == len(data)
            lance13.call("append", theirs, data)
        elif kind == "upsert":
            receipt = table.upsert(data, on)
            counts = lance13.call("upsert", theirs, data, on=on)
            assert (receipt.inserted, receipt.updated) == (counts["numInsertedRows"], counts["numUpdatedRows"])
        elif kind == "delete":
            where = f"id IN ({', '.join(map(str, data['id'].to_pylist()))})"
            deleted = table.delete_keys(data.select(on)).deleted
            assert deleted == lance13.call("delete", theirs, where=where)["numDeletedRows"]
        else:
            for path in (ours, theirs):
                lance13.call("upsert", path, data, on=on)
        assert contents(lance13, ours, columns) == contents(lance13, theirs, columns), f"after {kind} {write}"
    assert_sound(table)


@pytest.mark.parametrize("stable", [False, True])
def test_indices_stay_right_beside_stock_compactions(
    server: Server, root: Path, lance13: Lance13, stable: bool
) -> None:
    dice = random.Random(stable)
    path = root / "t.lance"
    model = dict.fromkeys(range(300), 0)
    lance13.call("create", path, pa.table({"id": list(model), "value": [0] * 300}), version="2.1", stable=stable)
    lance13.call("index", path, column="id", kind="btree")
    lance13.call("index", path, column="value", kind="bitmap")
    table = server.table(send_rows=True)
    for write in range(1, 13):
        ids = dice.sample(range(350), 20)
        if write % 3:
            table.upsert({"id": ids, "value": [write] * len(ids)}, "id")
            model |= dict.fromkeys(ids, write)
        else:
            table.delete_keys({"id": ids})
            model = {key: value for key, value in model.items() if key not in ids}
        if write % 5 == 0:
            assert lance13.call("compact", path)["fragmentsRemoved"] > 0
        for where, matching in [
            ("value = 0", [row for row in model.items() if row[1] == 0]),
            (f"value = {write - 1}", [row for row in model.items() if row[1] == write - 1]),
            ("id < 100", [row for row in model.items() if row[0] < 100]),
        ]:
            expected = sorted(matching, key=repr)
            assert contents(lance13, path, ["id", "value"], where) == expected, f"{where} after write {write}"
    assert "ScalarIndexQuery" in lance13.plan(path, "value = 0")
    found = lance.dataset(path).to_table()
    assert dict(zip(found["id"].to_pylist(), found["value"].to_pylist(), strict=True)) == model
    assert len(found) == len(model)
    assert_sound(table)


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_every_type_of_key_is_found_in_files_of_lance_13(
    server: Server, root: Path, lance13: Lance13, version: str
) -> None:
    count = 4000
    numbers = pa.array(range(-count // 2, count // 2))
    texts = pa.array(f"customer/{i:012}/order" for i in range(count))
    rows = pa.table(
        {
            "i16": numbers.cast(pa.int16()),
            "u64": numbers.view(pa.uint64()),
            "day": numbers.cast(pa.int32()).view(pa.date32()),
            "at": numbers.view(pa.timestamp("us", "UTC")),
            "text": texts,
            "large": texts.cast(pa.large_binary()),
            "fixed": texts.cast(pa.binary(27)),
            "few": [f"kind {i % 5}" for i in range(count)],
            "value": [0] * count,
        }
    )
    path = root / "t.lance"
    lance13.call("create", path, rows.slice(1), version=version, stable=False)
    lance13.call("append", path, rows.slice(0, 1))
    table = server.table(send_rows=True)
    keys = [[name] for name in rows.column_names[:7]] + [["few", "day"]]
    for value, on in enumerate(keys, start=1):
        changed = rows.take([value - 1, 2000 + value]).set_column(8, "value", [[value] * 2])
        receipt = table.upsert(changed, on)
        assert (receipt.inserted, receipt.updated) == (0, 2), on
    assert contents(lance13, path, ["value"], "value > 0") == sorted([(value,) for value in range(1, 9)] * 2)
    assert table.delete_keys({"few": ["kind 3"]}).deleted == count // 5
    assert table.snapshot().rows == count - count // 5
