"""The whole of a `table.delete` of many rows, beside pylance's own delete of the same rows."""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from server import serving

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import tiltyard

ROWS = 36_000_000
ROUNDS = 3
#: What is deleted, its filter, and whether the table has stable row ids.
CASES = [
    ("35 million adjacent rows", "id < 35000000", False),
    ("35 million scattered rows", "id % 36 != 0", False),
    ("35 million scattered rows with stable ids", "id % 36 != 0", True),
]


def time_delete(original: Path, copy: Path, delete: Callable[[Path, str], object], where: str) -> tuple[float, int]:
    """The seconds that it takes on a copy of the table, and the rows that it leaves."""
    shutil.copytree(original, copy, copy_function=os.link)
    start = time.perf_counter()
    delete(copy, where)
    return time.perf_counter() - start, lance.dataset(copy).count_rows()


def main() -> None:
    with serving() as server:
        client, root = tiltyard.Client(server.address), server.root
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
