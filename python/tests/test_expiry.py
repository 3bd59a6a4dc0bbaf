"""What expiry removes and what it keeps, beside both Lances."""

from __future__ import annotations

import gc
import json
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pytest

import tiltyard
from harness import PROGRAM, Server, assert_sound, contents, eventually, ids_in, rows, staged_append, upkeep
from lance13 import Lance13

THIN = {"tiltyard.upkeep": "on", "tiltyard.keep_all_for": "0"}
KEEP_NOTHING = THIN | {"tiltyard.keep_history_for": "0", "tiltyard.keep_files_for": "0"}
LONG_AGO = time.time() - 8 * 86_400


@pytest.fixture
def path(root: Path) -> Path:
    return root / "t.lance"


def versions_of(path: Path) -> list[int]:
    names = [file.stem for file in (path / "_versions").glob("[0-9]*.manifest")]
    return sorted(2**64 - 1 - int(name) if len(name) == 20 else int(name) for name in names)


def files_of(path: Path, *folders: str) -> set[str]:
    return {str(file.relative_to(path)) for name in folders for file in (path / name).rglob("*") if file.is_file()}


def expire(table: tiltyard.Table, settings: dict[str, str] = KEEP_NOTHING) -> tiltyard.UpkeepReport:
    """The server may also have begun by itself, so go by what is left, not by the counts."""
    table.update_config(settings)
    return table.upkeep()


def test_only_the_head_and_its_files_are_left(table: tiltyard.Table, path: Path) -> None:
    table.dataset().create_scalar_index("id", "BTREE")
    table.delete("id = 1")
    table.delete("id = 2")
    table.dataset().create_scalar_index("id", "BTREE")
    table.append(rows([10]))
    table.append(rows([11]))
    staged = staged_append(table, [12])

    assert expire(table).problems == ()
    assert versions_of(path) == [table.snapshot().version]
    counts = [len(list((path / name).iterdir())) for name in ("data", "_deletions", "_transactions", "_indices")]
    assert counts == [3, 1, 1, 1]
    assert table.dataset().to_table(filter="id < 4")["id"].to_pylist() == [0, 3]
    # These readers take no lease, so their versions must not expire under them.
    table.update_config({"tiltyard.keep_all_for": "1h"})
    table.commit(staged.operation, table.snapshot())
    assert ids_in(table) == [0, *range(3, 13)]
    assert_sound(table)


def test_files_outlive_their_versions(table: tiltyard.Table, path: Path) -> None:
    reader = lance.dataset(path)
    table.upsert(rows(range(10), 1), on="id")
    expire(table, KEEP_NOTHING | {"tiltyard.keep_files_for": "1h"})
    assert reader.version not in versions_of(path)
    assert reader.to_table() == rows(range(10))
    expire(table)
    assert len(files_of(path, "data")) == 1


def test_nothing_goes_before_its_time_and_a_quiet_table_gets_no_barrier(table: tiltyard.Table, path: Path) -> None:
    for settings in ({"tiltyard.upkeep": "on"}, THIN):
        assert expire(table, settings) == tiltyard.UpkeepReport(0, 0, 0, 0, 0, 0, ())
    assert versions_of(path) == [1, 2, 3]


def test_a_server_expires_by_itself_and_reading_does_not(server: Server, table: tiltyard.Table, path: Path) -> None:
    table.append(rows([10]))
    lance.dataset(path).update_config(KEEP_NOTHING)
    for command in ("show", "log", "verify"):
        subprocess.run([PROGRAM, command, path], check=True, capture_output=True)
    assert versions_of(path) == [1, 2, 3]
    table.delete("id = 10")
    eventually(lambda: len(versions_of(path)) == len(files_of(path, "data")) == 1)


def test_tags_and_branch_points_stay(table: tiltyard.Table, path: Path, lance13: Lance13) -> None:
    table.dataset().tags.create("first", 1)
    table.upsert(rows(range(10), 1), on="id")
    lance13.call("branch", path, name="side")
    table.upsert(rows(range(10), 2), on="id")

    assert expire(table).problems == ()
    assert versions_of(path) == [1, 2, table.snapshot().version]
    assert lance.dataset(path, version="first").to_table() == rows(range(10))
    assert lance.dataset(path / "tree/side").to_table() == rows(range(10), 1)
    table.dataset().tags.delete("first")
    table.upkeep()
    assert 1 not in versions_of(path)
    assert len(files_of(path, "data")) == 2


@pytest.mark.parametrize("by", ["tiltyard", "pylance"])
def test_a_file_that_a_restore_brought_back_stays(table: tiltyard.Table, path: Path, by: str) -> None:
    table.update_config(THIN | {"tiltyard.keep_all_for": "1h"})
    table.upsert(rows(range(10), 1), on="id")
    if by == "pylance":
        table.dataset(2).restore()
    else:
        table.commit(lance.LanceOperation.Restore(2), table.snapshot())
    table.dataset().tags.create("restored", table.snapshot().version)
    table.upsert(rows(range(10), 2), on="id")

    assert expire(table).problems == ()
    assert lance.dataset(path, version="restored").to_table() == rows(range(10))
    with pytest.raises(tiltyard.Invalid, match="cannot be restored"):
        table.commit(lance.LanceOperation.Restore(2), table.snapshot())


def test_so_it_does_if_the_restore_expires_while_the_file_waits_to_go(table: tiltyard.Table, path: Path) -> None:
    table.upsert(rows(range(10), 1), on="id")
    restore = table.commit(lance.LanceOperation.Restore(1), table.snapshot()).version
    table.dataset().tags.create("kept", table.append(rows([10])).version)
    table.upsert(rows(range(11), 2), on="id")
    table.dataset().tags.create("mistake", restore - 1)
    table.dataset().tags.create("restore", restore)
    expire(table, KEEP_NOTHING | {"tiltyard.keep_files_for": "1h"})
    for tag in ("mistake", "restore"):
        table.dataset().tags.delete(tag)
    table.upkeep()
    assert versions_of(path)[0] == restore + 1

    expire(table)
    assert lance.dataset(path, version="kept").to_table() == rows(range(11))


def test_a_restore_checks_even_the_files_of_its_read_version(table: tiltyard.Table, path: Path) -> None:
    (first,) = files_of(path, "data")
    table.upsert(rows(range(10), 1), on="id")
    (path / first).unlink()
    with pytest.raises(tiltyard.Invalid, match=first):
        table.commit(lance.LanceOperation.Restore(1), 1)


def test_our_restore_keeps_the_settings_and_a_stock_one_pauses_expiry(table: tiltyard.Table, path: Path) -> None:
    table.dataset().update_config(KEEP_NOTHING)
    table.dataset().update_config({"tiltyard.keep_all_for": "1h"})
    table.commit(lance.LanceOperation.Restore(2), table.snapshot())
    assert table.snapshot().manifest.config["tiltyard.keep_all_for"] == "1h"

    table.dataset(2).restore()
    assert "paused" in table.upkeep().problems[0]
    assert versions_of(path) == [1, 2, 3, 4, 5]
    assert expire(table).problems == ()
    assert len(versions_of(path)) == 1


def test_files_that_no_version_names_wait_seven_days(table: tiltyard.Table, path: Path) -> None:
    index = "_indices/00000000-0000-4000-8000-000000000000/part.lance"
    leftovers = {"data/old.lance", "_deletions/1-1-1.bin", "_transactions/1-a.txn", "_versions/.tmp-tiltyard-1", index}
    others = {"data/notes.txt", "data/deep/old.lance", "data/a%23b.lance"}
    table.upsert(rows(range(10), 1), on="id")
    for name in leftovers | others:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text("x")
    folders = ("data", "_deletions", "_transactions", "_versions", "_indices")
    for name in files_of(path, *folders):
        os.utime(path / name, (LONG_AGO, LONG_AGO))
    (path / "data/young.lance").write_text("x")
    before = files_of(path, *folders)

    assert upkeep(path)["files_removed"] == 0
    assert upkeep(path, upkeep="on")["files_removed"] == len(leftovers)
    assert before - files_of(path, *folders) == leftovers
    assert table.dataset(1).to_table() == rows(range(10))


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("_refs/tags/odd.json", "{", "odd.json"),
        ("_refs/branches/b.json", json.dumps({"parentBranch": "gone", "parentVersion": 1}), "parent"),
        ("_versions/d123.manifest", "", "detached"),
        (f"_versions/{2**64 - 2}.manifest", "torn", f"{2**64 - 2}.manifest"),
    ],
)
def test_in_doubt_it_keeps_everything_and_says_why(
    table: tiltyard.Table, path: Path, name: str, text: str, reason: str
) -> None:
    table.upsert(rows(range(10), 1), on="id")
    (path / name).parent.mkdir(parents=True, exist_ok=True)
    (path / name).write_text(text)
    assert reason in expire(table).problems[0]
    assert (versions_of(path), len(files_of(path, "data"))) == ([1, 2, 3], 2)


@pytest.mark.parametrize("entry", [("upkeep", "yes"), ("keep_all_for", "10"), ("keep_histroy_for", "30d")])
def test_settings_are_checked(table: tiltyard.Table, path: Path, entry: tuple[str, str]) -> None:
    setting = {f"tiltyard.{entry[0]}": entry[1]}
    with pytest.raises(tiltyard.Invalid, match=entry[0]):
        table.update_config(setting)
    table.dataset().update_config(KEEP_NOTHING | setting)
    assert all(entry[0] in problem for problem in table.upkeep().problems)
    assert versions_of(path) == [1, 2]
    assert upkeep(path)["problems"]
    assert "upkeep is stopped: " in subprocess.run([PROGRAM, "show", path], capture_output=True, text=True).stdout


def test_past_the_logs_horizon_a_resubmission_is_refused(serve: Callable[..., Server], path: Path) -> None:
    server = serve()
    table = server.table()
    table.append(rows([0]))
    work = staged_append(table, [1])
    table.commit(work)
    server.stop()
    server.start()
    expire(table, KEEP_NOTHING | {"tiltyard.keep_log_for": "0"})
    table.append(rows([2]))
    table.upkeep()

    assert isinstance(next(table.feed()), tiltyard.LogGap)
    with pytest.raises(tiltyard.UnknownOutcome, match="keep_log_for"):
        table.commit(work)
    assert ids_in(table) == [0, 1, 2]
    assert_sound(table)


def test_a_scan_outlives_its_version(server: Server, path: Path) -> None:
    table = server.table(send_rows=True)
    for first in range(0, 300, 10):
        table.append(rows(range(first, first + 10)))
    batches = table.dataset().to_batches(batch_size=5, batch_readahead=1, fragment_readahead=1)
    found = [next(batches)]
    table.upsert(rows(range(300), 1), on="id")
    expire(table)
    assert versions_of(path)[:-1] == [30]
    assert pa.Table.from_batches([*found, *batches]) == rows(range(300))

    del batches
    gc.collect()
    eventually(lambda: not files_of(path, "_tiltyard/leases"))
    table.upkeep()
    assert len(versions_of(path)) == len(files_of(path, "data")) == 1
    with pytest.raises(tiltyard.Invalid, match="version 30 has expired"):
        table.lease(30)


def test_a_lease_is_renewed_and_outlives_its_server(server: Server, table: tiltyard.Table, path: Path) -> None:
    with table.lease(seconds=2):
        first = files_of(path, "_tiltyard/leases")
        server.stop()
        server.start()
        eventually(lambda: not first & files_of(path, "_tiltyard/leases"))
        assert files_of(path, "_tiltyard/leases")
    eventually(lambda: not files_of(path, "_tiltyard/leases"))


def test_a_lease_can_make_other_writes_wait(serve: Callable[..., Server]) -> None:
    server = serve("--metrics=127.0.0.1:0")
    table = server.table(send_rows=True)
    table.append(rows([0]))
    other = threading.Thread(target=table.append, args=(rows([2]),))
    with table.lease(pause_writes_for=600) as lease:
        other.start()
        server.await_in_flight(1)
        table.commit(staged_append(table, [1]), expect_version=lease.snapshot.version, lease=lease)
        assert ids_in(table) == [0, 1]
    other.join()
    assert ids_in(table) == [0, 1, 2]

    with table.lease(pause_writes_for=0.05):
        table.append(rows([3]))


def test_a_pause_lasts_while_its_lease_is_renewed(server: Server) -> None:
    table = server.table(send_rows=True)
    table.append(rows([0]))
    other = threading.Thread(target=table.append, args=(rows([1]),))
    with table.lease(seconds=12, pause_writes_for=600):
        other.start()
        other.join(13)
        assert ids_in(table) == [0]
    other.join()


def test_a_stale_index_build_sees_a_merge_of_rows_with_stable_ids(server: Server, path: Path) -> None:
    table = server.table(send_rows=True)
    table.append(rows(range(5)), stable_row_ids=True)
    table.append(rows(range(5, 10)))
    handle = lance.dataset(path)
    for key in range(10, 30):
        table.append(rows([key]))
    expire(table, THIN)
    assert len(versions_of(path)) < 10
    with pytest.raises(RuntimeError, match="preempted by concurrent transaction Rewrite"):
        handle.create_scalar_index("id", "BTREE")


def pylance_writes(dataset: lance.LanceDataset, operation: str) -> None:
    if operation == "delete":
        dataset.delete("id = 3")
    elif operation == "update":
        dataset.update({"value": "value + 10"}, "id = 2")
    elif operation == "upsert":
        dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows([2, 20], 7))
    elif operation == "append":
        dataset.insert(rows([99]))
    elif operation == "index":
        dataset.create_scalar_index("id", "BTREE")
    else:
        dataset.optimize.compact_files()


def lance13_writes(lance13: Lance13, path: Path, operation: str) -> None:
    arguments: dict[str, dict[str, Any]] = {
        "delete": {"where": "id = 3"},
        "update": {"where": "id = 2", "values": {"value": "value + 10"}},
        "upsert": {"rows": rows([2, 20], 7), "on": ["id"]},
        "append": {"rows": rows([99])},
        "index": {"column": "id", "kind": "btree"},
    }
    lance13.call(operation, path, **arguments.get(operation, {}))


@pytest.mark.parametrize("operation", ["delete", "update", "upsert", "append", "index", "compact"])
@pytest.mark.parametrize("writer", ["pylance", "13"])
@pytest.mark.parametrize("stable", [False, True])
def test_a_handle_held_across_expiry_does_no_harm(
    server: Server, path: Path, lance13: Lance13, operation: str, writer: str, stable: bool
) -> None:
    table = server.table(send_rows=True)
    table.append(rows(range(5)), stable_row_ids=stable)
    table.append(rows(range(5, 10)))
    handle = lance.dataset(path)
    lance13.call("hold", path)
    lance13.scan(path)
    table.delete_keys({"id": [1]})
    table.upsert(rows([2, 20], 1), on="id")
    # The first version above this hole is no barrier.
    handle.tags.create("between", table.append(rows([21])).version)
    table.delete_keys({"id": [21]})
    expire(table, KEEP_NOTHING | {"tiltyard.keep_files_for": "1h"})
    assert versions_of(path)[:-1] == [5]

    expected = {key: 0 for key in range(10) if key != 1} | {2: 1, 20: 1}
    expected |= {"update": {2: 11}, "upsert": {2: 7, 20: 7}, "append": {99: 0}}.get(operation, {})
    if operation == "delete":
        del expected[3]
    try:
        pylance_writes(handle, operation) if writer == "pylance" else lance13_writes(lance13, path, operation)
    except (OSError, AssertionError) as refusal:
        assert operation in ("compact", "index") and "conflict" in str(refusal).lower(), refusal
    lance13.call("letGo", path)
    assert contents(table) == sorted(expected.items())
    by_13 = pa.concat_tables(lance13.scan(path, "id < 50"))
    for found in (table.dataset().to_table(filter="id < 50"), by_13):
        assert sorted(found["id"].to_pylist()) == sorted(key for key in expected if key < 50)
