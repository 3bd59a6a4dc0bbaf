#!/usr/bin/env python3
"""Many processes ingest, upsert and delete in one table, while another compacts it.

    tiltyard serve --root FOLDER &
    python many_workers.py 127.0.0.1:7447

docs/python.md shows the few lines that change for Ray.
"""

import argparse
import multiprocessing
import uuid
from concurrent.futures import ProcessPoolExecutor, wait

import pyarrow as pa

import tiltyard

ROWS = 100


def work(table: tiltyard.Table, job: str, part: int) -> None:
    """Safe to run again after a crash at any point: each key commits once."""
    ids = range(part * ROWS, (part + 1) * ROWS)
    table.append(pa.table({"id": ids, "state": ["new"] * ROWS}), on="id", key=f"{job}/{part}/ingest")
    # Every worker also offers the row -1, and only one such row comes of it.
    changed = [-1, *ids[:10]]
    table.upsert(pa.table({"id": changed, "state": ["seen"] * len(changed)}), on="id", key=f"{job}/{part}/upsert")
    table.delete(f"id >= {ids[-20]} AND id <= {ids[-1]}", key=f"{job}/{part}/delete")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address", nargs="?", default="127.0.0.1:7447")
    parser.add_argument("--table", default=f"example-{uuid.uuid4().hex[:8]}.lance")
    parser.add_argument("--workers", type=int, default=8)
    args = parser.parse_args()
    table = tiltyard.Client(args.address).table(args.table)
    parts = 4 * args.workers

    # pylance does not support a plain fork.
    with ProcessPoolExecutor(args.workers, multiprocessing.get_context("spawn")) as pool:
        tasks = [pool.submit(work, table, "example", part) for part in range(parts)]
        compactions = 0
        while wait(tasks, timeout=0.2).not_done:
            compactions += table.compact() is not None
        for task in tasks:
            task.result()

    dataset = table.dataset()
    found = dataset.count_rows(), dataset.count_rows("state = 'seen'")
    expected = parts * (ROWS - 20) + 1, parts * 10 + 1
    if found != expected:
        raise SystemExit(f"expected {expected} rows in all and seen, but found {found}")
    print(f"{args.table}: {found[0]} rows, from {3 * parts} writes and {compactions} compactions")


if __name__ == "__main__":
    main()
