"""The first upsert into a large table, which waits for the key index, beside a writer that does not."""

from __future__ import annotations

import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
from server import row, serving

import tiltyard

KEYS = 10_000_000
ROUNDS = 3
#: The file format, and the rows of each fragment.
CASES = [("2.0", 1_000_000), ("2.1", 1_000_000), ("2.1", KEYS)]


def load(original: Path) -> tuple[float, int, float]:
    """The upsert's seconds, the MiB that it adds to the server's peak, and the other writer's longest wait."""
    with serving() as server, ThreadPoolExecutor(1) as pool:
        shutil.copytree(original, server.root / "keys.lance", copy_function=os.link)
        table = tiltyard.connect(server.address).table("keys.lance")
        table.append({"id": [-1]})
        before, began = server.status("VmRSS"), time.perf_counter()
        upsert = pool.submit(lambda: (table.upsert({"id": [7]}, on="id"), time.perf_counter() - began))
        waits = []
        while not upsert.done():
            sent = time.perf_counter()
            table.commit([], 1)
            waits.append(time.perf_counter() - sent)
        receipt, seconds = upsert.result()
        assert receipt.updated == 1
        return seconds, (server.status("VmHWM") - before) // 1024, 1000 * max(waits)


def main() -> None:
    keys = pa.table({"id": np.random.default_rng(1).permutation(KEYS)})
    for version, rows in CASES:
        with tempfile.TemporaryDirectory() as original:
            lance.write_dataset(keys, original, data_storage_version=version, max_rows_per_file=rows)
            os.sync()  # The first commit would otherwise wait for the data to reach the disk.
            seconds, mib, wait = map(
                statistics.median, zip(*(load(Path(original)) for _ in range(ROUNDS)), strict=True)
            )
        case = f"The first upsert among 10 million shuffled keys, format {version}, {rows:,} to a fragment"
        row(case, f"{seconds:.2f} s, {mib:.0f} MiB", f"another writer waits {wait:.0f} ms at most")


if __name__ == "__main__":
    main()
