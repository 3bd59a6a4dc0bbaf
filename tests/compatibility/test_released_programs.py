"""The programs that were written against each release still run."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import lance
import pytest
from released import RELEASES, serving, unpack

from harness import PATIENCE_S, PROGRAM, PROJECT, assert_sound, entries, rows

pytestmark = pytest.mark.parametrize("release", RELEASES)


def test_quick_start_built_with_todays_library(release: str, tmp_path: Path) -> None:
    lance.write_dataset(rows(range(5)), tmp_path)
    fragments = lance.fragment.write_fragments(rows([5, 6, 7]), tmp_path, max_rows_per_file=1)
    files = [f"data/{fragment.files[0].path}" for fragment in fragments]
    program = PROGRAM.with_name(f"quick_start_{release}")
    output = subprocess.check_output([program, tmp_path, *files], text=True, timeout=PATIENCE_S)
    assert [line.startswith("committed") for line in output.splitlines()] == [True] * 3, output
    # It appends the files, and deletes the fourth row.
    assert sorted(lance.dataset(tmp_path).to_table()["id"].to_pylist()) == [0, 1, 2, 4, 5, 6, 7]


@pytest.mark.parametrize("client", ["today", "released"])
def test_many_workers_against_todays_server(release: str, client: str, tmp_path: Path) -> None:
    frozen = unpack(release, "programs.tar.gz", tmp_path / "frozen")
    packages = (PROJECT if client == "today" else frozen) / "python"

    def python(*arguments: str | Path) -> str:
        environment = os.environ | {"PYTHONPATH": str(packages)}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, text=True, timeout=PATIENCE_S
        )

    assert Path(python("-c", "import tiltyard; print(tiltyard.__file__, end='')")).is_relative_to(packages)
    with serving(tmp_path / "root") as server:
        output = python(frozen / "examples/many_workers.py", server.address, "--table=t.lance", "--workers=2")
        # Each of its 8 parts leaves 80 rows in 3 writes, and all parts share one more row.
        assert "t.lance: 641 rows" in output
        table = server.table()
        assert table.dataset().count_rows() == 641
        assert sum(entry.operation != "Rewrite" for entry in entries(table)) == 24
        assert_sound(table)
