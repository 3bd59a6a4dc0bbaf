"""A user's whole job from Python processes, through tiltyard and through pylance: small upserts, and deletes by key."""

from __future__ import annotations

import multiprocessing
import random
import statistics
import time
from collections.abc import Callable, Sequence
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import NamedTuple

import lance
import pyarrow as pa
from server import row, serving

import tiltyard

WRITERS = 16
SECONDS = 10
ROUNDS = 3
ROWS = 100_000
ROWS_PER_UPSERT = 10
DELETE_SHARE = 0.2


class Door(NamedTuple):
    upsert: Callable[[pa.Table], object]
    delete: Callable[[list[int]], object]


class Work(NamedTuple):
    #: The call that last wrote each id, or None if it deleted it.
    last_calls: dict[int, int | None]
    latencies: list[float]


def rows(ids: Sequence[int], call: int) -> pa.Table:
    return pa.table({"id": ids, "call": [call] * len(ids), "payload": [f"{i:0100}" for i in ids]})


def through_pylance(path: Path) -> Door:
    dataset = lance.dataset(path)

    def latest() -> lance.LanceDataset:
        dataset.checkout_latest()
        return dataset

    return Door(
        lambda data: latest().merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(data),
        lambda ids: latest().delete(f"id IN {tuple(ids)}"),
    )


def through_tiltyard(path: Path, address: str) -> Door:
    table = tiltyard.connect(address).table(path.name)
    table.snapshot()
    return Door(lambda data: table.upsert(data, on="id"), lambda ids: table.delete_keys({"id": ids}))


def work(path: Path, address: str | None, seconds: int, writer: int, barrier: Barrier, results: Queue[Work]) -> None:
    """Each writer has ids of its own, so the final rows are known."""
    door = through_tiltyard(path, address) if address else through_pylance(path)
    chance, own = random.Random(writer), range(writer, ROWS * 11 // 10, WRITERS)
    last_calls: dict[int, int | None] = {}
    latencies: list[float] = []
    barrier.wait()
    end = time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        if chance.random() < DELETE_SHARE:
            door.delete(ids := chance.sample(own, 2))
            last_calls |= dict.fromkeys(ids)
        else:
            door.upsert(rows(ids := chance.sample(own, ROWS_PER_UPSERT), len(latencies) + 1))
            last_calls |= dict.fromkeys(ids, len(latencies) + 1)
        latencies.append(time.monotonic() - began)
    results.put(Work(last_calls, latencies))


def create(path: Path) -> lance.LanceDataset:
    return lance.write_dataset(rows(range(ROWS), 0), path, enable_v2_manifest_paths=True)


def write(path: Path, address: str | None, seconds: int) -> list[Work]:
    context = multiprocessing.get_context("spawn")
    barrier, queue = context.Barrier(WRITERS, timeout=300), context.Queue()
    writers = [
        context.Process(target=work, args=(path, address, seconds, n, barrier, queue), daemon=True)
        for n in range(WRITERS)
    ]
    for writer in writers:
        writer.start()
    results: list[Work] = [queue.get(timeout=seconds + 300) for _ in writers]
    for writer in writers:
        writer.join()
    return results


def check(found: pa.Table, results: list[Work]) -> None:
    model: dict[int, int | None] = dict.fromkeys(range(ROWS), 0)
    for result in results:
        model |= result.last_calls
    expected = sorted((key, call) for key, call in model.items() if call is not None)
    assert sorted(zip(found["id"].to_pylist(), found["call"].to_pylist(), strict=True)) == expected


def run(path: Path, address: str | None) -> tuple[float, float, float]:
    """Calls a second, their p99 in milliseconds, and the milliseconds of a scan afterwards."""
    create(path)
    results = write(path, address, SECONDS)
    began = time.perf_counter()
    found = lance.dataset(path).to_table()
    scan = time.perf_counter() - began
    check(found, results)
    p99 = statistics.quantiles((latency for result in results for latency in result.latencies), n=100)[-1]
    # Each writer's last call ended after the time was up.
    return sum(len(result.latencies) - 1 for result in results) / SECONDS, 1000 * p99, 1000 * scan


def main() -> None:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with serving() as server:
            ours.append(run(server.root / "ours.lance", server.address))
            theirs.append(run(server.root / "theirs.lance", None))
    cases = [
        (f"{WRITERS} Python processes that upsert and delete by key", "calls/s"),
        ("Their p99", "ms"),
        ("A scan afterwards", "ms"),
    ]
    for place, (case, unit) in enumerate(cases):
        one, other = (statistics.median(figures[place] for figures in runs) for runs in (ours, theirs))
        row(case, f"{one:,.0f} {unit}", f"pylance: {other:,.0f} {unit}")


if __name__ == "__main__":
    main()
