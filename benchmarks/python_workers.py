#!/usr/bin/env python3
"""Python processes commit through `tiltyard serve`. Prints one JSON line, which says where the CPU went.

The options and the rates mean what they do in peers/pylance_commits.py. That one commits one staged
file again and again. tiltyard refuses a file that is live, so each commit here names a hard link of
its own, made before the clock starts.
"""

from __future__ import annotations

import argparse
import cProfile
import json
import math
import multiprocessing
import os
import pstats
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier
from typing import Any, NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
if __name__ == "__main__":
    PREFIX = Path(os.environ.get("TILTYARD_PEERS", PROJECT / "build/peers"), "py").resolve()
    if Path(sys.prefix).resolve() != PREFIX or os.environ.get("PYTHONPATH") != str(PROJECT / "python"):
        os.environ["PYTHONPATH"] = str(PROJECT / "python")
        os.execv(PREFIX / "bin/python", [str(PREFIX / "bin/python"), *sys.argv])

import lance  # noqa: E402
import pyarrow as pa  # noqa: E402

import tiltyard  # noqa: E402

BARRIER_TIMEOUT_S = 600
LINKS_PER_FILE = 30_000  # ext4 allows 65,000.
ROW = pa.table({"id": [-1], "value": [0]})

barrier: Barrier  # Set in each child process by `adopt`.


class Tally(NamedTuple):
    calls: list[tuple[float, float]]
    cpu_s: float
    #: The part of it in the calling thread. The rest is in gRPC's and Lance's own.
    caller_cpu_s: float
    #: CPU seconds by function, if they were asked for.
    profile: dict[str, float]


@contextmanager
def running_server(args: argparse.Namespace) -> Iterator[tuple[str, int]]:
    """Gives its address and its process id."""
    command = [args.program, "serve", "--root", args.uri.parent, "--listen", "127.0.0.1:0"]
    command += ["--publish-interval", args.publish_interval]
    with tempfile.NamedTemporaryFile("r") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while not (found := re.search(r" serves .* on (\S+)\n", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.05)
            yield found[1], server.pid
        finally:
            server.terminate()


def cpu_by_thread_name(pid: int) -> Counter[str]:
    """In seconds. "all" includes threads that have ended."""

    def read(stat: Path) -> tuple[str, float]:
        name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
        return name, sum(map(int, rest.split()[11:13])) / os.sysconf("SC_CLK_TCK")

    seconds: Any = Counter({"all": read(Path(f"/proc/{pid}/stat"))[1]})
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        name, used = read(stat)
        seconds[name] += used
    return Counter(seconds)


def stage(uri: Path, count: int) -> list[lance.FragmentMetadata]:
    fragments = []
    for number in range(count):
        if number % LINKS_PER_FILE == 0:
            (file,) = lance.fragment.write_fragments(ROW, uri)[0].files
        name = f"{number}-{file.path}"
        os.link(uri / "data" / file.path, uri / "data" / name)
        versions = file.file_major_version, file.file_minor_version
        link = lance.fragment.DataFile(name, file.fields, file.column_indices, *versions, file.file_size_bytes)
        fragments.append(lance.FragmentMetadata(0, [link], 1))
    return fragments


def adopt(shared: Barrier) -> None:
    global barrier
    barrier = shared


def run(args: argparse.Namespace, table: tiltyard.Table) -> Tally:
    staged = stage(args.uri, args.staged // args.writers) if args.workload == "commit" else []
    version, calls = table.snapshot().version, []
    profiler = cProfile.Profile(time.thread_time)
    barrier.wait(BARRIER_TIMEOUT_S)  # Ready.
    barrier.wait(BARRIER_TIMEOUT_S)  # Go.
    if args.profile:
        profiler.enable()
    cpu, caller_cpu, deadline = time.process_time(), time.thread_time(), time.time() + args.seconds
    while (begin := time.time()) < deadline:
        if args.workload == "append":
            table.append(ROW)
        elif staged:
            version = table.commit([staged.pop()], version).version
        else:
            raise RuntimeError("the staged files ran out: raise --staged")
        calls.append((begin, time.time()))
    cpu, caller_cpu = time.process_time() - cpu, time.thread_time() - caller_cpu
    profiler.disable()
    barrier.wait(BARRIER_TIMEOUT_S)  # Done.
    functions = pstats.Stats(profiler).stats if args.profile else {}  # type: ignore[attr-defined]
    profile = {f"{Path(file).name}:{name}": own for (file, _, name), (_, _, own, _, _) in functions.items()}
    return Tally(calls, cpu, caller_cpu, profile)


def summarise(args: argparse.Namespace, tallies: list[Tally], server_cpu: Counter[str]) -> dict[str, Any]:
    calls = [call for tally in tallies for call in tally.calls]
    started_at = min(begin for begin, _ in calls)
    elapsed = max(end for _, end in calls) - started_at
    latencies = sorted(1000 * (end - begin) for begin, end in calls)
    client_cpu, caller_cpu = sum(t.cpu_s for t in tallies), sum(t.caller_cpu_s for t in tallies)
    profile = sum((Counter(tally.profile) for tally in tallies), Counter[str]())

    def each(seconds: float) -> float:
        return round(1e6 * seconds / len(calls), 1)

    return {
        "elapsed_s": round(elapsed, 2),
        "ok": len(calls),
        "ok_per_s": round(len(calls) / elapsed, 2),
        "window_ok_per_s": round(sum(end - started_at <= args.seconds for _, end in calls) / args.seconds, 2),
        "p50_ms": round(latencies[math.ceil(0.5 * len(calls)) - 1], 2),
        "p99_ms": round(latencies[math.ceil(0.99 * len(calls)) - 1], 2),
        "cores": len(os.sched_getaffinity(0)),
        "cores_busy": {"clients": round(client_cpu / elapsed, 2), "server": round(server_cpu["all"] / elapsed, 2)},
        "client_cpu_us_per_commit": {"all": each(client_cpu), "calling_thread": each(caller_cpu)},
        "server_cpu_us_per_commit": {name: each(seconds) for name, seconds in server_cpu.most_common()},
        "client_profile_us_per_commit": {name: each(seconds) for name, seconds in profile.most_common(12)},
    }


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uri", required=True, type=Path, help="a new table on local disk")
    parser.add_argument("--writers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--workload", default="commit", choices=["append", "commit"])
    parser.add_argument("--staged", type=int, default=100_000, help="files to stage for `commit`, over all writers")
    parser.add_argument("--publish-interval", default="0", metavar="MS", help="the server's")
    parser.add_argument("--profile", action="store_true", help="profile the clients by function, which slows them")
    parser.add_argument("--program", default=os.environ.get("TILTYARD", PROJECT / "build/bin/tiltyard"))
    args = parser.parse_args()
    if min(args.writers, args.seconds) <= 0:
        parser.error("--writers and --seconds must be positive")
    args.uri = args.uri.resolve()
    return args


def main() -> None:
    args = parse_args()
    lance.write_dataset(ROW, args.uri, enable_v2_manifest_paths=True)
    # The fork server has imported Lance but never run it, so children share its memory safely.
    os.environ["PYTHONWARNINGS"] = "ignore:lance is not fork-safe"
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lance", "tiltyard"])
    steps = context.Barrier(args.writers + 1)
    with running_server(args) as (address, pid), ProcessPoolExecutor(args.writers, context, adopt, (steps,)) as pool:
        table = tiltyard.Client(address).table(args.uri.name)
        futures = [pool.submit(run, args, table) for _ in range(args.writers)]
        for future in futures:
            future.add_done_callback(lambda done: steps.abort() if done.exception() else None)
        try:
            steps.wait(BARRIER_TIMEOUT_S)
            os.sync()  # Or the first commit would pay for all the links.
            before = cpu_by_thread_name(pid)
            steps.wait(BARRIER_TIMEOUT_S)
            steps.wait(BARRIER_TIMEOUT_S + args.seconds)
        except RuntimeError:  # BrokenBarrierError: a worker has failed.
            sys.exit("\n".join({str(future.exception() or "") for future in futures}))
        server_cpu = cpu_by_thread_name(pid) - before
        summary = summarise(args, [future.result() for future in futures], server_cpu)

    dataset = lance.dataset(args.uri)
    added = {"versions_added": dataset.version - 1, "rows_added": dataset.count_rows() - 1}
    print(json.dumps({"peer": "tiltyard serve", "workload": args.workload, "writers": args.writers} | summary | added))
    if added["rows_added"] != summary["ok"]:
        sys.exit("python_workers: the table does not have one row for each commit")


if __name__ == "__main__":
    main()
