"""Tables that are removed, or put back from a backup, under a running server."""

from __future__ import annotations

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import lance
import pytest

import tiltyard
from harness import PROGRAM, Server, assert_sound, eventually, ids_in, one_attempt, rows, staged_append


def put_back(backup: Path, location: Path) -> None:
    """Works in place, as `rsync --delete` does, so that `_versions/` stays the same folder."""
    # The manifests go first, so that the server does not archive their frames after the log has been cleared.
    for folder in (location / "_versions", location):
        for path in folder.rglob("*"):
            if not path.is_dir() and not (backup / path.relative_to(location)).exists():
                path.unlink(missing_ok=True)
    shutil.copytree(backup, location, dirs_exist_ok=True)


def append_five(table: tiltyard.Table, location: Path) -> None:
    """Makes versions 2 to 6. All but the last are archived, so the archiver has only just begun to wait."""
    for row in range(10, 14):
        table.append(rows([row]), key=f"job {row}")
    eventually(lambda: list(location.glob(f"_tiltyard/log/*-{5:020}-*.log")))
    table.append(rows([14]), key="job 14")


def empty(folder: Path) -> None:
    """What `rm -rf` leaves of a folder that gains a file before it can be removed."""
    for path in folder.iterdir():
        path.unlink(missing_ok=True)


@pytest.fixture
def location(root: Path) -> Path:
    return root / "t.lance"


@pytest.fixture
def backup(server: Server, table: tiltyard.Table, location: Path, tmp_path: Path) -> Path:
    """Of version 1, with its log archived."""
    server.stop()
    server.start()
    return Path(shutil.copytree(location, tmp_path / "backup"))


def test_nothing_is_built_on_a_head_that_a_backup_took_away(
    table: tiltyard.Table, location: Path, backup: Path
) -> None:
    append_five(table, location)
    put_back(backup, location)

    # Staging with pylance alone gives the server no cause to look at the table first.
    work = lance.fragment.write_fragments(rows([20]), lance.dataset(location), return_transaction=True)
    with one_attempt(), pytest.raises(tiltyard.Failed, match="replaced"):
        table.commit(work)
    assert lance.dataset(location).version == 1

    assert table.commit(work).version == 2
    assert not table.append(rows([10]), key="job 10").duplicate
    assert ids_in(table) == [*range(11), 20]


@pytest.mark.parametrize("others", [5, 7, 12])
def test_a_backup_is_noticed_though_others_have_gone_on_from_it(
    table: tiltyard.Table, location: Path, backup: Path, others: int
) -> None:
    append_five(table, location)
    put_back(backup, location)
    for row in range(100, 100 + others):
        lance.write_dataset(rows([row]), location, mode="append")

    receipt = table.append(rows([10]), key="job 10")
    assert (receipt.version, receipt.duplicate) == (2 + others, False)
    assert ids_in(table) == [*range(11), *range(100, 100 + others)]


def test_the_log_of_what_a_backup_undid_is_not_archived(
    server: Server, table: tiltyard.Table, location: Path, backup: Path
) -> None:
    table.append(rows([10]))
    put_back(backup, location)
    server.stop()
    server.start()
    assert table.append(rows([11])).offset == 1
    assert_sound(table)


def test_nothing_is_committed_to_a_table_whose_files_were_removed(
    server: Server, table: tiltyard.Table, location: Path
) -> None:
    table.append(rows([10]))
    empty(location / "data")
    for _ in ("by the server that wrote them", "by one that starts later"):
        with pytest.raises(tiltyard.Failed, match=r"version 2 names data/.*, which is missing"):
            table.append(rows([11]))
        server.stop()
        server.start()
    assert subprocess.run([PROGRAM, "verify", location], capture_output=True).returncode == 1

    overwrite = lance.fragment.write_fragments(rows([12]), location, mode="overwrite", return_transaction=True)
    table.commit(overwrite, 2)
    assert ids_in(table) == [12]


def test_removing_a_busy_table_leaves_none_or_refusals(server: Server, table: tiltyard.Table, location: Path) -> None:
    works = [[staged_append(table, [row]) for row in range(100 * worker, 100 * worker + 20)] for worker in range(1, 17)]
    removed = Event()

    def keep_committing(mine: list[lance.Transaction]) -> None:
        for work in mine:
            table.commit(work)
        # Empty appends keep versions coming faster than files could be written.
        while not removed.is_set():
            with suppress(tiltyard.Error):
                table.commit([], 1)

    with ThreadPoolExecutor(len(works)) as pool:
        workers = [pool.submit(keep_committing, mine) for mine in works]
        try:
            eventually(lambda: table.snapshot().rows == 330 or any(worker.done() for worker in workers))
            subprocess.run(["rm", "-rf", location], capture_output=True)
        finally:
            removed.set()
    assert [worker.exception() for worker in workers] == [None] * len(works)

    try:
        table.append(rows([-1]))
    except tiltyard.Error as refusal:
        assert "tiltyard drop" in str(refusal)
        tiltyard.Client(server.address).drop_table("t.lance")
        table.append(rows([-1]))
    assert ids_in(table) == [-1]
