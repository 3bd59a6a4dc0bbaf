"""Clients in many processes."""

from __future__ import annotations

import multiprocessing
import pickle
import random
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from threading import Event

import pytest

import tiltyard
from harness import (
    PATIENCE_S,
    PROJECT,
    Server,
    assert_sound,
    contents,
    entries,
    eventually,
    ids_in,
    rows,
    staged_append,
)

WORKERS = 16
STEPS = 12
SHARED_IDS = range(-4, 0)


def test_a_pickled_table_works_without_pylance(table: tiltyard.Table) -> None:
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).snapshot().rows, 'lance' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(table)).split() == [b"10", b"False"]


@pytest.mark.filterwarnings("ignore:lance is not fork-safe")
def test_a_client_survives_forks_in_the_middle_of_calls(table: tiltyard.Table) -> None:
    works, forked = [staged_append(table, [row]) for row in range(10, 13)], Event()

    def keep_committing() -> int:
        count = 0
        while not forked.wait(0.01):
            table.commit([], 1)
            count += 1
        return count

    def in_child(work: object) -> None:
        receipt = table.commit(work)
        assert [result.uuid for result in table.commit_all([work])] == [receipt.uuid]
        assert next(table.feed(receipt.offset, follow=True)) == table.find(uuid=receipt.uuid)
        with pytest.raises(tiltyard.Invalid):
            table.snapshot(10**9)

    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=in_child, args=[work], daemon=True) for work in works]
    with ThreadPoolExecutor() as pool:
        parent = pool.submit(keep_committing)
        try:
            # A fork may fall between two commits, but this call is open during all of them.
            feed = table.feed(1, follow=True)
            next(feed)
            for child in children:
                child.start()
            for child in children:
                child.join(PATIENCE_S)
            assert next(feed) == entries(table)[2]
        finally:
            forked.set()
    assert [child.exitcode for child in children] == [0] * 3
    assert (ids_in(table), len(entries(table))) == (list(range(13)), 4 + parent.result())


def run_worker(
    table: tiltyard.Table, worker: int, may_finish: Event
) -> tuple[dict[int, int], list[tuple[int, int, int]]]:
    """Returns the model of its own rows, and the offset, id and value of each write to a shared row."""
    draw, model, shared = random.Random(worker), dict[int, int](), []
    for step in range(STEPS):
        if step == STEPS - 1:
            may_finish.wait()
        key, value = f"{worker}/{step}", worker * STEPS + step
        fresh = range(value * 5, value * 5 + 5)
        old = draw.sample(sorted(model), min(2, len(model)))
        if step % 3 == 0:
            table.append(rows(fresh, value), on="id" if step % 6 else None, key=key)
            assert table.append(rows(fresh, -1), key=key).duplicate
            model |= dict.fromkeys(fresh, value)
        elif step % 3 == 1:
            contested = draw.choice(SHARED_IDS)
            receipt = table.upsert(rows([*old, fresh[0], contested], value), on="id", key=key)
            model |= dict.fromkeys([*old, fresh[0]], value)
            shared.append((receipt.offset, contested, value))
        else:
            table.delete(f"id IN {tuple(old)}", key=key)
            model = {row: value for row, value in model.items() if row not in old}
    return model, shared


def run_compactor(table: tiltyard.Table, done: Event) -> None:
    while not done.wait(0.2):
        table.compact()


def test_workers_and_a_compactor_end_with_the_models_rows_though_the_server_is_killed(server: Server) -> None:
    table = server.table(timeout=600)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lance", "pytest"])
    with context.Manager() as manager, ProcessPoolExecutor(WORKERS + 1, context) as pool:
        # However quick the workers are, they have work left after both kills and a compaction.
        may_finish, done = manager.Event(), manager.Event()
        compactor = pool.submit(run_compactor, table, done)
        workers = [pool.submit(run_worker, table, worker, may_finish) for worker in range(WORKERS)]
        try:
            eventually(lambda: table.snapshot().version)
            for progress in (WORKERS * STEPS // 4, WORKERS * STEPS // 2):
                eventually(lambda goal=progress: len(entries(table)) >= goal)  # type: ignore[misc]
                server.stop(signal.SIGKILL)
                server.start()
            eventually(lambda: any(entry.operation == "Rewrite" for entry in entries(table)))
            may_finish.set()
            results = [worker.result() for worker in workers]
        finally:
            may_finish.set()
            done.set()
        compactor.result()

    model = {row: value for own, _ in results for row, value in own.items()}
    model |= {row: value for _, row, value in sorted(write for _, shared in results for write in shared)}
    assert contents(table) == sorted(model.items())
    log = entries(table)
    compactions = sum(entry.operation == "Rewrite" for entry in log)
    assert [entry.offset for entry in log] == list(range(WORKERS * STEPS + compactions))
    assert_sound(table)


def test_the_example_can_be_run_twice(server: Server) -> None:
    command = [sys.executable, f"{PROJECT}/examples/many_workers.py", server.address, "--table=t.lance", "--workers=3"]
    for _ in range(2):
        assert "t.lance: 961 rows" in subprocess.check_output(command, text=True)
    assert sum(entry.operation != "Rewrite" for entry in entries(server.table())) == 36
