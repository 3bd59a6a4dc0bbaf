"""The whole of a `table.delete` of many rows, beside pylance's own delete of the same rows."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

PROJECT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(PROJECT / "python"))

import tiltyard  # noqa: E402

PROGRAM = os.environ.get("TILTYARD", PROJECT / "build/bin/tiltyard")
ROWS = 36_000_000
ROUNDS = 3
#: What is deleted, its filter, and whether the table has stable row ids.
CASES = [
    ("35 million adjacent rows", "id < 35000000", False),
    ("35 million scattered rows", "id % 36 != 0", False),
    ("35 million scattered rows with stable ids", "id % 36 != 0", True),
]


@contextmanager
def serving(root: Path) -> Iterator[tiltyard.Client]:
    command = [PROGRAM, "serve", "--root", root, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            found = next(filter(None, (re.search(r" serves .* on (\S+)", line) for line in server.stderr)))
            yield tiltyard.Client(found[1])
        finally:
            server.terminate()


def time_delete(original: Path, copy: Path, delete: Callable[[Path, str], object], where: str) -> tuple[float, int]:
    """The seconds that it takes on a copy of the table, and the rows that it leaves."""
    shutil.copytree(original, copy, copy_function=os.link)
    start = time.perf_counter()
    delete(copy, where)
    return time.perf_counter() - start, lance.dataset(copy).count_rows()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as client:
        root = Path(folder)
        for stable in (False, True):
            lance.write_dataset(pa.table({"id": np.arange(ROWS)}), root / str(stable), enable_stable_row_ids=stable)
        os.sync()  # The first commit would otherwise wait for the data to reach the disk.

        def through_server(table: Path, where: str) -> None:
            client.table(table.name).delete(where)

        def by_lance(table: Path, where: str) -> None:
            lance.dataset(table).delete(where)

        for case, (name, where, stable) in enumerate(CASES):
            ours, theirs = [], []
            for turn in range(ROUNDS):
                ours.append(time_delete(root / str(stable), root / f"ours-{case}-{turn}", through_server, where))
                theirs.append(time_delete(root / str(stable), root / f"lance-{case}-{turn}", by_lance, where))
            assert {left for _, left in ours + theirs} == {1_000_000}
            medians = [sorted(runs)[ROUNDS // 2][0] for runs in (ours, theirs)]
            print(f"| `table.delete` of {name} | {medians[0]:.2f} s | pylance: {medians[1]:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
