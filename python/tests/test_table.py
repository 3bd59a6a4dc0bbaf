"""The calls that stage for themselves, and those that read."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pytest

import tiltyard
from harness import PATIENCE_S, Server, assert_sound, contents, entries, ids_in, rows, staged_append
from tiltyard import _upserts, table_pb2
from tiltyard._source import Source
from tiltyard._staging import Stager


def stager_of(job: str) -> tuple[Any, str]:
    """Where the function that stages a job is found."""
    return (_upserts, "stage_upsert") if job == "upsert" else (Stager, job)


def interfere_once(monkeypatch: pytest.MonkeyPatch, job: str, rival: Callable[[], object]) -> list[object]:
    """Runs `rival` between the job's first staging and its commit. Returns the stagings made after that."""
    stage, later = getattr(*stager_of(job)), list[object]()

    def first(*arguments: object) -> object:
        staged = stage(*arguments)
        monkeypatch.setattr(*stager_of(job), stage)
        rival()
        monkeypatch.setattr(*stager_of(job), again)
        return staged

    def again(*arguments: object) -> object:
        later.append(stage(*arguments))
        return later[-1]

    monkeypatch.setattr(*stager_of(job), first)
    return later


def race(monkeypatch: pytest.MonkeyPatch, job: str, racers: int, call: Callable[[int], Any]) -> list[Any]:
    """Makes the calls on a thread each. None commits before all have staged their job for the first time."""
    stage, all_staged, thread = getattr(*stager_of(job)), threading.Barrier(racers), threading.local()

    def stage_and_wait(*arguments: object) -> object:
        staged = stage(*arguments)
        if not hasattr(thread, "has_waited"):
            thread.has_waited = True
            all_staged.wait(PATIENCE_S)
        return staged

    with monkeypatch.context() as patch, ThreadPoolExecutor(racers) as pool:
        patch.setattr(*stager_of(job), stage_and_wait)
        return list(pool.map(call, range(racers)))


@pytest.mark.parametrize("stable_row_ids", [False, True])
def test_append_upsert_delete_and_compact(server: Server, stable_row_ids: bool) -> None:
    table = server.table()
    assert (table.snapshot().version, table.compact()) == (0, None)
    table.append(rows(range(4)), stable_row_ids=stable_row_ids)
    assert table.append([{"id": 4, "value": 0}]).new_fragment_ids == (1,)
    table.append({"id": [5], "value": [0]}, on="id")
    table.upsert(rows([3, 6], 1), on="id")
    table.delete("id < 2")
    assert table.compact()
    assert table.compact() is None

    assert contents(table) == [(2, 0), (3, 1), (4, 0), (5, 0), (6, 1)]
    head = table.snapshot(fragments=True)
    assert (head.version, head.rows, head.fragment_count, head.stable_row_ids) == (6, 5, 1, stable_row_ids)
    assert [fragment.physical_rows for fragment in head.manifest.fragments] == [5]
    assert table.snapshot(2).rows == 5
    assert [e.operation for e in entries(table)] == ["Overwrite", "Append", "Update", "Update", "Delete", "Rewrite"]
    assert_sound(table)


def test_a_call_that_is_run_again_gets_the_first_receipt(server: Server) -> None:
    table = server.table()
    calls: list[Callable[[int], tiltyard.Receipt | None]] = [
        lambda run: table.append(rows(range(5), run), key="create"),
        lambda run: table.append(rows([5], run), key="append"),
        lambda run: table.upsert(rows([0, 6], run), on="id", key="upsert"),
        lambda run: table.delete(f"id = {run}", key="delete"),
        lambda run: table.compact(key="compact"),
    ]
    first = [call(1) for call in calls]
    before = contents(table)
    server.stop()
    server.start()
    for call, receipt in zip(calls, first, strict=True):
        assert receipt
        assert not receipt.duplicate
        assert call(2) == tiltyard.Receipt(receipt.uuid, receipt.version, receipt.offset, 0, duplicate=True)
    assert (contents(table), table.snapshot().version) == (before, 5)


def test_racing_runs_of_one_task_commit_once(table: tiltyard.Table, monkeypatch: pytest.MonkeyPatch) -> None:
    receipts = race(monkeypatch, "append", 8, lambda run: table.append(rows([10], run), key="task"))
    assert {receipt.offset for receipt in receipts} == {1}
    assert sum(not receipt.duplicate for receipt in receipts) == 1
    assert ids_in(table) == list(range(11))


def test_racing_upserts_never_duplicate_a_key(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    table = server.table()

    def upsert(key: int, writer: int) -> None:
        table.upsert(pa.table({"id": [key], "name": [f"k{key}"], "value": [writer]}), on=["name", "id"])

    for key in range(4):
        race(monkeypatch, "upsert", 6, partial(upsert, key))
    assert ids_in(table) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("rival", "stagings", "ids"),
    [
        (lambda table: table.upsert(rows([10]), on="id"), 1, [10]),
        (lambda table: table.append(rows([10]), on="id"), 1, [10]),
        (lambda table: table.append(rows([10])), 1, [10]),
        (lambda table: table.upsert(rows([11]), on="id"), 0, [10, 11]),
        (lambda table: table.append(rows([11]), on="id"), 0, [10, 11]),
    ],
)
def test_an_upsert_is_staged_again_if_its_key_may_have_been_inserted(
    table: tiltyard.Table,
    monkeypatch: pytest.MonkeyPatch,
    rival: Callable[[tiltyard.Table], object],
    stagings: int,
    ids: list[int],
) -> None:
    later = interfere_once(monkeypatch, "upsert", lambda: rival(table))
    table.upsert(rows([10], 5), on="id")
    assert (len(later), ids_in(table)[10:], contents(table)[10]) == (stagings, ids, (10, 5))


@pytest.mark.parametrize("primary_key", [False, True])
def test_keys_are_compared_exactly_by_any_server(serve: Callable[..., Server], root: Path, primary_key: bool) -> None:
    metadata = {"lance-schema:unenforced-primary-key": "true"} if primary_key else None
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False, metadata=metadata), ("value", pa.int64())])
    lance.write_dataset(rows([0]).cast(schema), root / "t.lance")
    first, second = serve(), serve()
    stager = Stager(first.table().snapshot(), first.table()._settings)

    def upsert(server: Server, keys: range) -> None:
        server.table().commit(_upserts.stage_upsert(stager, Source(rows(keys)), ["id"], None, None))

    # Bloom filters of so many keys would be full, and every pair would conflict.
    upsert(first, range(100_000, 200_000))
    (recorded,) = (root / "t.lance/_transactions").glob("1-*.txn")
    assert (recorded.stat().st_size > 32_768) == primary_key
    for server, key in [(first, 1), (second, 101), (first, 201)]:
        upsert(server, range(key, key + 100))
        for taken in (150_000, 1, key):
            with pytest.raises(tiltyard.RetryableConflict, match="the same key"):
                upsert(server, range(taken, taken + 1))
        if server is second:
            first.stop()
            first.start()
    assert ids_in(second.table()) == [*range(301), *range(100_000, 200_000)]


def test_a_delete_follows_a_row_that_was_moved(table: tiltyard.Table, monkeypatch: pytest.MonkeyPatch) -> None:
    later = interfere_once(monkeypatch, "delete", lambda: table.upsert(rows([3], 1), on="id"))
    table.delete("id >= 3")
    assert (len(later), ids_in(table)) == (1, [0, 1, 2])


def test_the_loser_of_a_race_to_create_appends(server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    table = server.table()
    interfere_once(monkeypatch, "append", lambda: table.append(rows([1])))
    table.append(rows([2]))
    assert ids_in(table) == [1, 2]


@pytest.mark.parametrize("stable_row_ids", [False, True])
def test_a_compaction_takes_on_a_delete(server: Server, monkeypatch: pytest.MonkeyPatch, stable_row_ids: bool) -> None:
    table = server.table()
    for first in (0, 3, 6):
        table.append(rows(range(first, first + 3)), stable_row_ids=stable_row_ids)
    table.delete("id = 1")
    later = interfere_once(monkeypatch, "compact", lambda: table.delete("id IN (2, 7)"))
    receipt = table.compact()
    assert receipt
    assert (later, receipt.crossed_compaction, ids_in(table)) == ([], True, [0, 3, 4, 5, 6, 8])


def test_a_compacted_key_can_be_upserted_beside_two_kinds_of_index(table: tiltyard.Table) -> None:
    for key in (10, 11):
        table.append(rows([key]))
    table.dataset().create_scalar_index("id", "BTREE")
    table.dataset().create_scalar_index("value", "BITMAP")
    # The first fragment stays, because pylance does not consult an index that covers nothing.
    assert table.compact(target_rows_per_fragment=10)
    table.upsert(rows([11], 1), on="id")
    assert contents(table) == [(key, int(key == 11)) for key in range(12)]
    assert_sound(table)


def test_a_count_that_the_manifest_lacks_is_none(server: Server, root: Path) -> None:
    lance.write_dataset(rows(range(3)), root / "t.lance")
    path = root / "t.lance/_versions/1.manifest"
    old = path.read_bytes()
    manifest = table_pb2.Manifest.FromString(old[4:-16])
    manifest.fragments[0].ClearField("physical_rows")
    path.write_bytes(manifest.ByteSize().to_bytes(4, "little") + manifest.SerializeToString() + old[-16:])
    assert (server.table().snapshot().rows, ids_in(server.table())) == (None, [0, 1, 2])


def test_bad_input_is_named(server: Server, table: tiltyard.Table) -> None:
    with pytest.raises(ValueError, match="repeat a value of the key"):
        table.upsert(rows([20, 20]), on="id")
    with pytest.raises(ValueError, match="key cannot be empty"):
        table.append(rows([20]), key="")
    with pytest.raises(tiltyard.Invalid, match="there is no table"):
        server.table("other").delete("true")
    with pytest.raises(tiltyard.Invalid, match="9"):
        table.snapshot(9)
    assert table.snapshot().version == 1


def test_find_and_the_feed(table: tiltyard.Table) -> None:
    lance.write_dataset(rows([10]), table.snapshot().uri, mode="append")
    receipt = table.delete("id IN (2, 10)", key="purge")
    entry = table.find(key="purge")
    assert entry
    assert (entry.uuid, entry.version, entry.offset, entry.removed_rows()) == (receipt.uuid, 3, 1, [2, 1 << 32])
    assert table.find(uuid=receipt.uuid) == entry
    assert table.find(key="other") is None
    assert list(table.feed())[1:] == [tiltyard.ForeignVersions(range(2, 3)), entry]


def test_a_feed_that_follows_goes_on_after_a_restart(server: Server, table: tiltyard.Table) -> None:
    feed = table.feed(follow=True)
    assert next(feed) == entries(table)[0]
    server.stop()
    server.start()
    table.append(rows([10]))
    assert next(feed) == entries(table)[1]


def test_a_table_that_was_dropped_can_be_made_again(root: Path, table: tiltyard.Table) -> None:
    old, staged = table.snapshot(), staged_append(table, [10])
    # The server may still be writing a hint or a segment, and removing a folder fails if a file appears in it.
    shutil.rmtree((root / "t.lance").rename(root / "dropped"), ignore_errors=True)
    table.append(rows([42]))
    with pytest.raises(tiltyard.Conflict, match="another table") as refusal:
        table.commit(staged, old)
    assert not isinstance(refusal.value, tiltyard.RetryableConflict)
    assert ids_in(table) == [42]


def test_a_worker_can_see_the_root_elsewhere(server: Server, root: Path, tmp_path: Path) -> None:
    (tmp_path / "mount").symlink_to(root)
    table = server.table("team/t.lance", root=str(tmp_path / "mount"))
    table.append(rows([1]))
    assert (table.snapshot().uri, ids_in(table)) == (f"{tmp_path}/mount/team/t.lance", [1])
