"""Upkeep's merges, as both Lances read them. TILTYARD_SEEDS runs more seeds of the random ones."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa
import pytest

import tiltyard
from harness import METRICS, Server, assert_sound, contents, eventually, ids_in, rows, upkeep
from lance13 import Lance13
from random_rows import assert_same_rows
from test_rows_codec import VERSIONS, assert_we_read, batches_of, draw, pylance_reads_its_own

SEEDS = range(int(os.environ.get("TILTYARD_SEEDS", "3")))


def files_in(path: Path) -> list[Path]:
    return sorted((path / "data").iterdir())


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_both_lances_read_what_we_merge(server: Server, root: Path, lance13: Lance13, seed: int, version: str) -> None:
    source, schema = draw(seed + 2000, version)
    path = root / "t.lance"
    batches = batches_of(source, schema, [2, 150, 1, 1500, 900, 1200])
    lance13.call("create", path, batches[0], version=version, stable=seed % 2 == 1)
    table = server.table(send_rows=True)
    for i, batch in enumerate(batches[1:]):
        table.append(batch) if i % 2 else lance13.call("append", path, batch)
    table.delete_keys({"id": range(0, 4000, 3)})
    everything = pa.concat_tables(batches)
    expected = everything.filter(np.arange(len(everything)) % 3 != 0)

    report = upkeep(path, upkeep="on")
    assert (report["fragments"], report["problems"]) == (1, [])
    offsets = sorted(source.dice.sample(range(len(expected)), 30))
    assert_we_read(path, expected)
    assert_same_rows(lance13.scan(path), expected)
    assert_same_rows(lance13.take(path, offsets), expected.take(offsets))
    for name in schema.names[1:] if version != "2.2" else []:
        columns = ["id", name]
        try:
            found, taken = lance.dataset(path).to_table(columns), lance.dataset(path).take(offsets, columns)
        except (pa.ArrowInvalid, OSError):
            assert not pylance_reads_its_own(root / name, [expected.select(columns)], version)
            continue
        assert_same_rows(found, expected.select(columns))
        assert_same_rows(taken, expected.select(columns).take(offsets))


def typical_columns(count: int) -> dict[str, pa.Array]:
    dice = np.random.default_rng(1)
    words = np.array([f"{dice.integers(1 << 30):x}"[: dice.integers(3, 9)] for _ in range(2000)], dtype=object)
    return {
        "serial": pa.array(np.arange(count)),
        "small": pa.array(dice.integers(0, 1000, count), pa.int32(), mask=dice.random(count) < 0.1),
        "runs": pa.array(np.repeat(dice.integers(0, 1 << 60, count // 50), 50)),
        "few_numbers": pa.array(dice.choice(dice.integers(0, 1 << 60, 20), count)),
        "floats": pa.array(dice.normal(size=count)),
        "few_texts": pa.array(words[dice.integers(0, 20, count)]),
        "uuids": pa.array([str(uuid.UUID(bytes=dice.bytes(16))) for _ in range(count)]),
        "prose": pa.array([" ".join(row) for row in words[dice.zipf(1.3, (count, 60)) % 2000]]),
        "lists": pa.array([list(row[: row[0] % 5]) for row in dice.integers(0, 5000, (count, 4))]),
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_merged_files_are_about_the_size_of_lances(tmp_path: Path, lance13: Lance13, version: str) -> None:
    ratios = {}
    for name, column in typical_columns(20_000).items():
        data, ours, theirs = pa.table({name: column}), tmp_path / f"{name}.lance", tmp_path / f"{name}_own.lance"
        lance13.call("create", theirs, data, version=version, stable=False)
        lance13.call("create", ours, data.slice(0, 5000), version=version, stable=False)
        for first in range(5000, 20_000, 5000):
            lance13.call("append", ours, data.slice(first, 5000))
        assert upkeep(ours, upkeep="on")["fragments"] == 1
        (merged,) = (ours / "data").glob("*-merged.lance")
        ratios[name] = merged.stat().st_size / files_in(theirs)[0].stat().st_size
    assert max(ratios.values()) <= 1.3, ratios


def test_row_ids_and_stamps_survive(server: Server, root: Path, lance13: Lance13) -> None:
    table = server.table(send_rows=True)
    for first in range(0, 50, 10):
        table.append(rows(range(first, first + 10)), stable_row_ids=True)
    table.upsert(rows([3, 14, 99], 1), on="id")
    table.delete_keys({"id": [0, 25]})
    columns = ["id", "value", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
    before = pa.concat_tables(lance13.scan(root / "t.lance", columns=columns))

    assert table.upkeep().fragments_merged == 6
    assert_same_rows(lance13.scan(root / "t.lance", columns=columns), before)
    assert_sound(table)


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_columns_that_fragments_lack_or_keep_apart(server: Server, root: Path, version: str) -> None:
    path = root / "t.lance"
    lance.write_dataset(pa.table({"id": [0], "point": [{"x": 1}], "gone": [1]}), path, data_storage_version=version)
    lance.dataset(path).add_columns({"double": "id * 2"})
    lance.dataset(path).drop_columns(["gone"])
    table = server.table(send_rows=True)
    table.append({"id": [1], "point": [{"x": 2}]})
    table.append({"id": [2], "double": [4]})
    table.append({"id": [3]})
    before = table.dataset().to_table()

    report = upkeep(path, upkeep="on")
    # Format 2.0 has no null struct, so there the fragments that lack one keep to themselves.
    assert (report["fragments"], report["problems"]) == (2 if version == "2.0" else 1, [])
    assert_same_rows(table.dataset().to_table(), before)


def test_a_server_merges_by_itself(serve: Callable[..., Server], root: Path) -> None:
    server = serve(METRICS)
    table = server.table(send_rows=True)
    for key in range(100):
        table.upsert(rows([key, key // 2 + 1000], key), on="id")
    eventually(lambda: server.metrics()['tiltyard_fragments{table="t.lance"}'] < 40)
    assert server.metrics()['tiltyard_upkeep_total{kind="merges",table="t.lance"}'] > 0
    assert contents(table) == [(key, key) for key in range(100)] + [(1000 + key, 2 * key + 1) for key in range(50)]


@pytest.mark.parametrize(("mode", "fragments"), [(None, 3), ("off", 5), ("on", 1)])
def test_the_mode_says_whose_files_are_merged(
    server: Server, table: tiltyard.Table, mode: str | None, fragments: int
) -> None:
    table.append(rows([10]))
    for key in (11, 12, 13):
        server.table(send_rows=True).append(rows([key]))
    table.update_config({"tiltyard.upkeep": mode, "tiltyard.keep_all_for": "0", "tiltyard.keep_history_for": "0"})
    report = table.upkeep()
    assert table.snapshot().fragment_count == fragments
    assert (report.versions_expired > 0) == (mode == "on")
    assert ids_in(table) == list(range(14))


def test_indexed_fragments_are_left_to_lance(table: tiltyard.Table) -> None:
    table.append(rows([10]))
    table.dataset().create_scalar_index("id", "BTREE")
    table.append(rows([11]))
    table.append(rows([12]))
    table.update_config({"tiltyard.upkeep": "on"})
    assert table.upkeep().fragments_merged == 2
    assert table.dataset().stats.index_stats("id_idx")["num_indexed_rows"] == 11
    assert table.dataset().to_table(filter="id >= 10")["id"].to_pylist() == [10, 11, 12]


def test_a_lease_can_hold_fragments_for_an_index_build(table: tiltyard.Table) -> None:
    table.append(rows([10]))
    table.update_config({"tiltyard.upkeep": "on"})
    with table.lease(hold_fragments=True) as lease:
        table.append(rows([11]))
        table.append(rows([12]))
        assert table.upkeep().fragments_merged == 2
        table.dataset(lease.snapshot.version).create_scalar_index("id", "BTREE")
    assert table.dataset().stats.index_stats("id_idx")["num_indexed_rows"] == 11


def test_a_compaction_does_not_lose_to_a_merge(table: tiltyard.Table, monkeypatch: pytest.MonkeyPatch) -> None:
    table.append(rows([10]))
    table.update_config({"tiltyard.upkeep": "on"})
    commit = table.commit

    def commit_after_upkeep(*arguments: Any, **options: Any) -> tiltyard.Receipt:
        assert table.upkeep().merges == 0
        return commit(*arguments, **options)

    monkeypatch.setattr(table, "commit", commit_after_upkeep)
    assert table.compact()


def test_what_cannot_be_read_is_named_and_left(table: tiltyard.Table, root: Path) -> None:
    (damaged,) = files_in(root / "t.lance")
    table.append(rows([10]))
    table.append(rows([11]))
    damaged.write_bytes(b"x" * damaged.stat().st_size)
    report = upkeep(root / "t.lance", upkeep="on")
    assert report["fragments"] == 2
    assert len(report["problems"]) == 1
    assert f"fragment 0 cannot be merged: data/{damaged.name}" in report["problems"][0]


def test_a_type_that_cannot_be_written_is_named(root: Path) -> None:
    for _ in range(2):
        lance.write_dataset(pa.table({"kind": pa.array(["a"]).dictionary_encode()}), root / "t.lance", mode="append")
    report = upkeep(root / "t.lance", upkeep="on")
    assert report["fragments"] == 2
    assert "kind" in report["problems"][0]
