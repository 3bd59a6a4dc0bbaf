"""Lance's operations, staged on private views."""

from __future__ import annotations

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest

import tiltyard
from harness import METRICS, Server, assert_sound, contents, coverage_of, entries, eventually, ids_in, rows
from lance13 import Lance13
from tiltyard._views import View


@pytest.fixture
def table(server: Server) -> tiltyard.Table:
    """Through `connect`, with the ids 0 to 9 in two fragments."""
    table = server.table(send_rows=True)
    for first in (0, 5):
        table.append(rows(range(first, first + 5)))
    return table


def after_each_staging(monkeypatch: pytest.MonkeyPatch, rival: Callable[[int], object]) -> list[None]:
    """Calls `rival` with the number of stagings so far, before each commit. Returns a list of that length."""
    finish, stagings = View.finish, list[None]()

    def finish_and_lose(view: View) -> object:
        stagings.append(None)
        rival(len(stagings))
        return finish(view)

    monkeypatch.setattr(View, "finish", finish_and_lose)
    return stagings


@contextmanager
def upserting_workers(table: tiltyard.Table, count: int, ids: int) -> Iterator[dict[int, int]]:
    """Each has ids of its own. Gives their last values."""
    stop, last = threading.Event(), dict[int, int]()

    def work(worker: int) -> None:
        call = 0
        while not stop.is_set():
            call += 1
            id = (call * 7 * count + worker) % ids
            table.upsert(rows([id], call), on="id")
            last[id] = call

    with ThreadPoolExecutor(count) as pool:
        workers = [pool.submit(work, worker) for worker in range(count)]
        try:
            eventually(lambda: len({id % count for id in list(last)}) == count)
            yield last
        finally:
            stop.set()
        for worker in workers:
            worker.result()


def test_each_operation_commits_once_under_its_key(table: tiltyard.Table, root: Path, lance13: Lance13) -> None:
    calls: list[Callable[[str], tiltyard.Receipt | None]] = [
        lambda key: table.create_index("id", "btree", key=key),
        lambda key: table.update({"value": "value + id"}, "id >= 8", key=key),
        lambda key: table.optimize_indices(key=key),
        lambda key: table.add_columns({"twice": "id * 2", "gone": "'x'"}, key=key),
        lambda key: table.alter_columns({"path": "twice", "name": "double"}, key=key),
        lambda key: table.alter_columns({"path": "double", "data_type": pa.int16()}, key=key),
        lambda key: table.drop_columns("gone", key=key),
        lambda key: table.compact(key=key),
        lambda key: table.create_index("value", "BITMAP", name="other", key=key),
        lambda key: table.create_index("value", "BTREE", name="other", key=key),
        lambda key: table.drop_index("other", key=key),
    ]
    for place, call in enumerate(calls):
        first, again = call(f"job/{place}"), call(f"job/{place}")
        assert first and again and (first.duplicate, again.duplicate, again.offset) == (False, True, first.offset)
    expected = [{"id": id, "value": id * (id >= 8), "double": 2 * id} for id in range(10)]
    for found in (table.dataset().to_table(), pa.concat_tables(lance13.scan(root / "t.lance"))):
        assert (found.sort_by("id").to_pylist(), found["double"].type) == (expected, pa.int16())
    assert (coverage_of(table.dataset()), table.snapshot().fragment_count) == ({"id_idx": 10}, 1)
    version = table.snapshot().version
    assert (table.optimize(), table.snapshot().version) == ([], version)

    receipt = table.overwrite([{"name": "a"}], schema=pa.schema([("name", pa.large_string()), ("age", pa.int8())]))
    assert (receipt.inserted, receipt.deleted) == (1, 10)
    assert table.dataset().to_table().to_pylist() == [{"name": "a", "age": None}]
    assert not list((root / "t.lance/_views").iterdir()) and not table.snapshot().indices
    assert_sound(table)


def test_a_block_stages_any_one_call(table: tiltyard.Table, root: Path) -> None:
    with table.stage(on="id") as staging:
        merge = staging.dataset.merge_insert("id").when_not_matched_insert_all().when_not_matched_by_source_delete()
        merge.execute(rows([0, 1, 20]))
        table.append(rows([21]), on="id")
        assert ids_in(table)[-2:] == [9, 21]
    assert staging.receipt and ids_in(table) == [0, 1, 20, 21]

    with pytest.raises(tiltyard.RetryableConflict, match="the same key"), table.stage(on="id") as staging:
        staging.dataset.merge_insert("id").when_not_matched_insert_all().execute(rows([30]))
        table.upsert(rows([30]), on="id")
    with table.stage() as staging:
        staging.dataset.optimize.compact_files()
        table.append(rows([31]))
    with table.stage() as staging:
        assert staging.dataset.count_rows() == 6
    assert staging.receipt is None
    with pytest.raises(tiltyard.Invalid, match="2 commits"), table.stage() as staging:
        staging.dataset.delete("id = 0")
        staging.dataset.delete("id = 1")
    with pytest.raises(ZeroDivisionError), table.stage() as staging:
        staging.dataset.delete("id = 0")
        raise ZeroDivisionError
    assert ids_in(table) == [0, 1, 20, 21, 30, 31] and not list((root / "t.lance/_views").iterdir())


@pytest.mark.parametrize("stable_row_ids", [False, True])
def test_compaction_and_rebuilding_keep_every_index_with_its_settings(server: Server, stable_row_ids: bool) -> None:
    table = server.table(send_rows=True)
    for first in range(0, 900, 300):
        ids = range(first, first + 300)
        data = {"id": ids, "text": [f"the walks {id}" for id in ids], "tags": [[f"t{id % 3}"] for id in ids]}
        table.append(data | {"vector": np.random.rand(300, 8).astype("f4")}, stable_row_ids=stable_row_ids)
    table.create_index("vector", "IVF_PQ", metric="cosine", num_partitions=2, num_sub_vectors=2, num_bits=4)
    table.create_index("vector", "IVF_HNSW_SQ", name="graph", metric="dot", num_partitions=1, m=9)
    table.create_index("text", "INVERTED", stem=False, remove_stop_words=False, with_position=True)
    for column, kind in [("id", "BTREE"), ("id", "BITMAP"), ("id", "ZONEMAP"), ("id", "BLOOMFILTER")]:
        table.create_index(column, kind, name=kind)
    table.create_index("tags", "LABEL_LIST")
    table.create_index("text", "NGRAM", name="grams")

    def settings() -> list[object]:
        pq, graph, text = (
            table.dataset().stats.index_stats(n)["indices"][0] for n in ("vector_idx", "graph", "text_idx")
        )
        kinds = sorted((index["name"], index["type"]) for index in table.dataset().list_indices())
        return [
            kinds,
            pq["metric_type"],
            pq["sub_index"],
            graph["metric_type"],
            graph["sub_index"]["params"],
            text["params"],
        ]

    before = settings()
    table.delete("id % 100 = 0")
    assert table.compact(target_rows_per_fragment=500)
    assert list(coverage_of(table.dataset()).values()) == [891] * 9
    # A stock writer changes columns in place, which leaves stale entries in the indices.
    stock = lance.dataset(table.snapshot().uri)
    change = stock.to_table(["id", "vector"], filter="id = 5").append_column("text", pa.array(["changed"]))
    stock.merge_insert("id").when_matched_update_all().use_index(False).execute(change)
    assert table.optimize_indices()
    assert (list(coverage_of(table.dataset()).values()), settings()) == ([891] * 9, before)
    found = [
        table.dataset().to_table(["id"], full_text_query={"query": word, "columns": ["text"]})
        for word in ("changed", "5")
    ]
    assert [rows["id"].to_pylist() for rows in found] == [[5], []]
    assert_sound(table)


def test_an_index_that_pylance_cannot_read_is_never_lost(table: tiltyard.Table, root: Path, lance13: Lance13) -> None:
    table.add_columns({"text": "'word'"})
    lance13.call("index", root / "t.lance", column="text", kind="fts")
    with pytest.raises(tiltyard.Unsupported, match='cannot read the index "text_idx"'):
        table.compact()
    table.create_index("id", "BTREE")
    assert sorted(segment.name for segment in table.snapshot().indices) == ["id_idx", "text_idx"]
    table.drop_index("text_idx")
    assert table.compact()


def test_index_jobs_and_compaction_commit_beside_16_workers_without_pausing_them(server: Server) -> None:
    table = server.table(send_rows=True, max_pause=0)
    for first in range(0, 4000, 1000):
        table.append(rows(range(first, first + 1000)))
    with upserting_workers(table, 16, 4000) as last:
        table.create_index("id", "BTREE")
        table.create_index("value", "BITMAP")
        assert len(table.optimize()) == 2
    assert contents(table) == [(id, last.get(id, 0)) for id in range(4000)]
    for where in ("value = 1", "id < 2000"):
        indexed, scanned = (table.dataset().to_table(filter=where, use_scalar_index=use) for use in (True, False))
        assert indexed.sort_by("id") == scanned.sort_by("id")
    assert_sound(table)


def test_a_new_column_passes_inserts(table: tiltyard.Table, monkeypatch: pytest.MonkeyPatch) -> None:
    def insert(_: int) -> None:
        table.append(rows([10]), on="id")
        table.upsert(rows([11]), on="id")

    stagings = after_each_staging(monkeypatch, insert)
    assert len(table.add_columns({"twice": "id * 2"}).fragments_left_null) == 2
    assert (len(stagings), table.dataset().to_table().sort_by("id")["twice"].to_pylist()[9:]) == (1, [18, None, None])


def test_after_two_conflicts_other_writes_wait(serve: Callable[..., Server], monkeypatch: pytest.MonkeyPatch) -> None:
    server = serve(METRICS)
    table = server.table(send_rows=True, max_pause=600)
    table.append(rows(range(3)))
    with ThreadPoolExecutor() as pool:

        def upsert(staging: int) -> None:
            write = pool.submit(table.upsert, rows([0], 10 * staging), "id")
            if staging < 3:
                write.result()
            else:
                server.await_in_flight(1)

        stagings = after_each_staging(monkeypatch, upsert)
        receipt = table.update({"value": "value + 1"})
    assert (len(stagings), receipt.updated, contents(table)) == (3, 3, [(0, 30), (1, 1), (2, 1)])
    assert entries(table)[-2].uuid == receipt.uuid


def test_a_job_that_outlasts_its_pause_gives_up(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    table = server.table(send_rows=True, max_pause=0.05)
    table.append(rows(range(3)))

    def upsert(staging: int) -> None:
        # The client's clock starts later than the server's, and the pause must be over on both.
        time.sleep(0.05)
        table.upsert(rows([0], staging), "id")

    stagings = after_each_staging(monkeypatch, upsert)
    with pytest.raises(tiltyard.RetryableConflict, match="outlasted"):
        table.add_columns({"twice": "id * 2"})
    assert (len(stagings), table.dataset().schema.names) == (3, ["id", "value"])


def test_a_rewrite_cannot_take_an_id_from_another_reservation(table: tiltyard.Table) -> None:
    others, own = table.reserve_fragments(1), table.reserve_fragments(1)
    dataset = table.dataset()
    (new,) = lance.fragment.write_fragments(dataset.to_table(), dataset)
    group = lance.LanceOperation.RewriteGroup([fragment.metadata for fragment in dataset.get_fragments()], [new])
    rewrite = tiltyard.Staged(lance.LanceOperation.Rewrite([group], []), dataset.version, reserved=own)
    new.id = others[0]
    with pytest.raises(tiltyard.Invalid, match="outside its reservation"):
        table.commit(rewrite)
    new.id = own[0]
    assert table.commit(rewrite).new_fragment_ids == (own[0],)


@pytest.mark.parametrize("setting", ["on", None])
def test_upkeep_sweeps_a_view_only_once_its_lease_has_gone(
    server: Server, table: tiltyard.Table, root: Path, setting: str | None
) -> None:
    table.update_config({"tiltyard.upkeep": setting})
    views = root / "t.lance/_views"
    dies = """
import os, sys, tiltyard
with tiltyard.connect(sys.argv[1]).table("t.lance").stage() as staging:
    staging.dataset.update({"value": "1"})
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", dies, server.address], check=True)
    (abandoned,) = views.iterdir()
    (views / "theirs.txt").write_text("not a view")
    with table.stage() as staging:
        staging.dataset.delete("id = 0")
        for lease in (root / "t.lance/_tiltyard/leases").glob(f"{abandoned.stem}.*"):
            lease.unlink()
        table.upkeep()
        assert not abandoned.exists() and len(list(views.iterdir())) == 2
    assert contents(table) == [(id, 0) for id in range(1, 10)]

    with pytest.raises(tiltyard.Failed, match="lease has lapsed"), table.stage() as staging:
        staging.dataset.delete("id = 1")
        for lease in (root / "t.lance/_tiltyard/leases").iterdir():
            lease.unlink()
        table.upkeep()
    subprocess.run([sys.executable, "-c", dies, server.address], check=True)
    server.client().drop_table("t.lance")
    assert not (root / "t.lance").exists()


@pytest.mark.parametrize("kind", ["BTREE", "BITMAP", "ZONEMAP"])
def test_a_filter_on_an_indexed_column_matches_no_null(server: Server, kind: str) -> None:
    table = server.table(send_rows=True)
    table.append({"id": [1, 2, 3, 4], "value": [1, 2, None, 4]})
    table.create_index("value", kind)
    assert table.update({"id": "id + 10"}, "value NOT IN (1, 4)").updated == 1
    assert table.delete("value != 2").deleted == 2
    assert table.dataset().to_table().sort_by("id").to_pydict() == {"id": [3, 12], "value": [None, 2]}


def test_an_update_changes_only_what_it_names(server: Server) -> None:
    table, pair = server.table(send_rows=True), {"a": 1, "b": "x"}
    blank = {"id": 2, "a pair": None, "pairs": None, "value": 0}
    table.append([{"id": 1, "a pair": pair, "pairs": [pair], "value": 0}, blank])
    table.update({"value": 1}, "id = 2 -- the blank one")
    assert table.dataset().to_table().to_pylist()[1] == blank | {"value": 1}
    with pytest.raises(tiltyard.Invalid, match='column "value" is double'):
        table.update({"value": 1.5})
    with pytest.raises(tiltyard.Invalid, match='column "value" has no type'):
        table.overwrite([{"value": None}])
