"""The tables that each release stored open whole, and take more commits."""

from __future__ import annotations

import json
import subprocess
import tarfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pytest
from released import FOLDER, RELEASES, serving, unpack

from harness import PATIENCE_S, PROGRAM

NEW_ROW = [10**9, "new"]


@dataclass(frozen=True)
class Stored:
    """A fresh copy of a released table, and what `expected.json` says of it."""

    path: Path
    rows: list[list[Any]]
    log: list[dict[str, Any]]
    keys: dict[str, list[int]]

    def scan(self) -> list[list[Any]]:
        return sorted([row["id"], row["v"]] for row in lance.dataset(self.path).to_table().to_pylist())

    def run(self, command: str) -> list[Any]:
        output = subprocess.check_output([PROGRAM, command, "--json", self.path], timeout=PATIENCE_S)
        return [json.loads(line) for line in output.splitlines()]

    def assert_holds(self, rows: list[list[Any]], log: list[dict[str, Any]]) -> None:
        assert self.scan() == sorted(rows)
        assert self.run("log") == log
        (report,) = self.run("verify")
        assert (report["sound"], report["problems"], report["rows"]) == (True, [], len(rows))


def expected_of(release: str) -> Any:
    with tarfile.open(FOLDER / release / "tables.tar.gz") as archive:
        file = archive.extractfile("expected.json")
        assert file
        return json.load(file)


@pytest.fixture(params=[f"{release}/{name}" for release in RELEASES for name in expected_of(release)])
def stored(request: pytest.FixtureRequest, tmp_path: Path) -> Stored:
    release, name = request.param.split("/")
    return Stored(unpack(release, "tables.tar.gz", tmp_path) / "tables" / name, **expected_of(release)[name])


def new_rows() -> pa.Table:
    return pa.table({"id": NEW_ROW[:1], "v": NEW_ROW[1:]})


def test_it_has_its_rows_and_its_log_and_is_sound(stored: Stored) -> None:
    stored.assert_holds(stored.rows, stored.log)


def test_each_key_is_found_and_is_not_committed_again(stored: Stored) -> None:
    assert stored.keys
    with serving(stored.path.parent) as server:
        table = server.table(stored.path.name)
        for key, first in stored.keys.items():
            entry = table.find(key=key)
            assert entry, key
            assert [entry.version, entry.offset] == first, key
            again = table.append(new_rows(), key=key)
            assert (again.duplicate, [again.version, again.offset]) == (True, first), key
    stored.assert_holds(stored.rows, stored.log)


def test_a_new_commit_continues_the_log(stored: Stored) -> None:
    version, last = lance.dataset(stored.path).version, stored.log[-1]
    with serving(stored.path.parent) as server:
        receipt = server.table(stored.path.name).append(new_rows(), key="after the upgrade")
    assert (receipt.duplicate, receipt.version, receipt.offset) == (False, version + 1, last["offset"] + 1)
    entry = {
        "offset": receipt.offset,
        "epoch": last["epoch"],
        "version": receipt.version,
        "uuid": receipt.uuid,
        "operation": "Append",
        "properties": {},
    }
    stored.assert_holds([*stored.rows, NEW_ROW], [*stored.log, entry])

    # The release's last commit was in its manifest only. The server has archived it now, so cleanup loses nothing.
    # A negative age takes every old version, even if this machine's clock is behind the one that stamped them.
    assert lance.dataset(stored.path).cleanup_old_versions(timedelta(days=-36_500)).old_versions > 0
    stored.assert_holds([*stored.rows, NEW_ROW], [*stored.log, entry])
