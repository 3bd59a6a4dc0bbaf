"""Our data files are read by both Lances, and theirs by us. TILTYARD_SEEDS runs more seeds of each."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from harness import PROGRAM, Server
from lance13 import Lance13, save
from random_rows import LEAVES, RandomRows, assert_same_rows

SEEDS = range(int(os.environ.get("TILTYARD_SEEDS", "3")))
VERSIONS = ["2.0", "2.1", "2.2"]


def draw(seed: int, version: str) -> tuple[RandomRows, pa.Schema]:
    """Any three seeds in a row have every leaf type."""
    source = RandomRows(seed * 10 + int(version[-1]), null_structs=version != "2.0")
    return source, source.schema(LEAVES[seed % 3 :: 3], nested=6)


def batches_of(source: RandomRows, schema: pa.Schema, sizes: list[int]) -> list[pa.Table]:
    return [source.rows(schema, range(sum(sizes[:i]), sum(sizes[: i + 1]))) for i in range(len(sizes))]


def assert_we_read(table: Path, expected: pa.Table) -> None:
    rows = save(expected, table.with_suffix(".arrow"))
    run = subprocess.run([PROGRAM.with_name("interop_compare_rows"), table, rows], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def write_with_pylance(path: Path, batches: list[pa.Table], version: str) -> lance.LanceDataset:
    for i, rows in enumerate(batches):
        # It panics on a slice of nested structs, so it gets a copy.
        copy = rows.take(list(range(len(rows))))
        lance.write_dataset(copy, path, mode="append" if i else "create", data_storage_version=version)
    return lance.dataset(path)


def pylance_reads_its_own(path: Path, batches: list[pa.Table], version: str) -> bool:
    """In format 2.1 it fails on some lists within lists, whoever wrote them."""
    try:
        write_with_pylance(path, batches, version).to_table()
    except (pa.ArrowInvalid, OSError):
        return False
    return True


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_both_lances_read_what_we_write(server: Server, root: Path, lance13: Lance13, seed: int, version: str) -> None:
    source, schema = draw(seed, version)
    path = root / "t.lance"
    batches = batches_of(source, schema, [2, 1, 70, 1500, 9])
    lance13.call("create", path, schema.empty_table(), version=version, stable=seed % 2 == 1)
    table = server.table(send_rows=True)
    for rows in batches:
        table.append(rows.select(source.dice.sample(schema.names, len(schema))))
    assert len(list((path / "data").glob("*-rows.lance"))) == len(batches)
    expected = pa.concat_tables(batches)
    offsets = sorted(source.dice.sample(range(len(expected)), 30))
    where, matching = "id >= 60 AND id < 1100", expected.slice(60, 1040)

    assert_we_read(path, expected)
    assert_same_rows(lance13.scan(path), expected)
    assert_same_rows(lance13.take(path, offsets), expected.take(offsets))
    assert_same_rows(lance13.scan(path, where), matching)
    if version != "2.2":
        dataset = lance.dataset(path)
        for name in schema.names[1:]:
            columns = ["id", name]
            try:
                found, taken = dataset.to_table(columns), dataset.take(offsets, columns)
            except (pa.ArrowInvalid, OSError):
                assert not pylance_reads_its_own(root / name, [rows.select(columns) for rows in batches], version)
                continue
            assert_same_rows(found, expected.select(columns))
            assert_same_rows(taken, expected.select(columns).take(offsets))
        # Its filtered scans misread a nested column that is null throughout a page, whoever wrote it.
        flat = [field.name for field in schema if field.type.num_fields == 0]
        assert_same_rows(dataset.to_table(flat, filter=where), matching.select(flat))

    lance13.call("index", path, column="id", kind="btree")
    assert "ScalarIndexQuery" in lance13.plan(path, where)
    assert_same_rows(lance13.scan(path, where), matching)
    assert lance13.call("compact", path)["fragmentsRemoved"] == len(batches)
    assert_same_rows(lance13.scan(path), expected)
    assert_we_read(path, expected)


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_pylance_indexes_and_compacts_what_we_write(server: Server, root: Path, version: str) -> None:
    source = RandomRows(1, null_structs=False)
    schema = source.schema(LEAVES, nested=0)
    path = root / "t.lance"
    batches = batches_of(source, schema, [1, 300, 300])
    lance.write_dataset(batches[0], path, data_storage_version=version)
    for rows in batches[1:]:
        server.table(send_rows=True).append(rows)
    expected = pa.concat_tables(batches)
    text = next(field.name for field in schema if field.type == pa.string())
    value = pc.max(expected[text]).as_py()

    dataset = lance.dataset(path)
    dataset.create_scalar_index("id", "BTREE")
    dataset.create_scalar_index(text, "BITMAP")
    for _ in range(2):
        assert_same_rows(dataset.to_table(filter="id > 550"), expected.slice(551))
        assert_same_rows(dataset.to_table(filter=f"{text} = '{value}'"), expected.filter(pc.field(text) == value))
        dataset.optimize.compact_files()
    assert len(dataset.get_fragments()) == 1
    assert_we_read(path, expected)


@pytest.mark.parametrize(("writer", "version"), [*(("13", v) for v in VERSIONS), ("0.38", "2.0"), ("0.38", "2.1")])
@pytest.mark.parametrize("seed", SEEDS)
def test_we_read_what_both_lances_write(tmp_path: Path, lance13: Lance13, seed: int, writer: str, version: str) -> None:
    source, schema = draw(seed + 1000, version)
    if (writer, version) == ("0.38", "2.1"):
        # It spoils some of its own lists in this format.
        schema = pa.schema(
            field for field in schema if "list<item" not in str(field.type).replace("fixed_size_list", "")
        )
    path = tmp_path / "t.lance"
    batches = batches_of(source, schema, [1, 150, 1, 5000])
    if writer == "0.38":
        write_with_pylance(path, batches, version)
    else:
        for i, rows in enumerate(batches):
            lance13.call("append" if i else "create", path, rows, version=version, stable=False)
    assert_we_read(path, pa.concat_tables(batches))


@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_we_read_the_encodings_that_metadata_asks_for(tmp_path: Path, lance13: Lance13, version: str) -> None:
    settings = [{"compression": "zstd"}, {"compression": "lz4"}, {"compression": "zstd", "bss": "on"}]
    settings += [{"structural-encoding": "fullzip"}, {"compression": "none"}]
    fields = [
        pa.field(f"c{i}_{j}", of, metadata={f"lance-encoding:{key}": value for key, value in setting.items()})
        for i, of in enumerate([pa.int32(), pa.float64(), pa.string(), pa.list_(pa.int64())])
        for j, setting in enumerate(settings)
    ]
    rows = RandomRows(7, null_structs=True).rows(pa.schema([("id", pa.int64()), *fields]), range(6000))
    lance13.call("create", tmp_path / "t.lance", rows, version=version, stable=False)
    assert_we_read(tmp_path / "t.lance", rows)


@pytest.mark.parametrize("version", VERSIONS)
def test_rows_that_overflow_a_chunk_are_read_back(server: Server, root: Path, lance13: Lance13, version: str) -> None:
    gap: list[list[object]] = [[]] * 9000
    rows = pa.table(
        {
            "id": range(9003),
            "flags": [[True], *gap, [False, None], [True]],
            "numbers": [[1], *gap, [2, None], [3]],
            "texts": [["x" * 40_000], *gap, ["", None], ["y" * 40_000]],
            "nothing": pa.array([[[], []]] * 9003, pa.list_(pa.list_(pa.int8()))),
        }
    )
    path = root / "t.lance"
    lance13.call("create", path, rows.slice(0, 0), version=version, stable=False)
    server.table(send_rows=True).append(rows)
    assert_same_rows(lance13.scan(path), rows)
    assert_same_rows(lance13.take(path, [0, 5000, 9001]), rows.take([0, 5000, 9001]))
    assert_we_read(path, rows)
