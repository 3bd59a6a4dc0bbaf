"""A lone writer through the server, beside what other clients do to it. Prints Markdown rows."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import NamedTuple

import grpc
import lance
import pyarrow as pa

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import tiltyard
from tiltyard.service_pb2 import FeedRequest, Outcome

TILTYARD = Path(os.environ.get("TILTYARD", "build/bin/tiltyard")).resolve()
SERVICE = "/tiltyard.v1.Coordinator"
SECONDS = 3
MIB = 1 << 20
os.environ["no_proxy"] = "*"


class Server(NamedTuple):
    address: str
    pid: int
    root: Path
    table: tiltyard.Table

    def status(self, name: str) -> int:
        found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text(), re.MULTILINE)
        assert found
        return int(found[1])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(limit: str = "--core=0") -> Iterator[Server]:
    """`limit` is an option of `prlimit`."""
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryFile("w+") as log:
        command: list[str | Path] = ["prlimit", limit, TILTYARD, "serve", "--root", root, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                while not (found := re.search(rb" serves .* on (\S+)\n", os.pread(log.fileno(), 4096, 0))):
                    assert process.poll() is None, "the server did not start"
                    time.sleep(0.02)
                table = tiltyard.Client(found[1].decode(), timeout=3).table("t.lance")
                table.commit(lance.LanceOperation.Overwrite(pa.schema([("id", pa.int64())]), []), 0)
                yield Server(found[1].decode(), process.pid, Path(root), table)
            finally:
                process.kill()


def commit_rate(server: Server) -> str:
    commits, end = 0, time.monotonic() + SECONDS
    try:
        while time.monotonic() < end:
            server.table.commit([], 1)
            commits += 1
    except tiltyard.Error:
        return "refused"
    return f"{commits / SECONDS:.0f} commits/s"


def hold_calls(address: str, method: str, count: int, ready: Event) -> None:
    """Follows the feed, or says nothing. It yields the processor, as if it were on another machine."""

    async def follow(channel: grpc.aio.Channel) -> None:
        request = FeedRequest(table="t.lance", follow=True).SerializeToString()
        async for _ in channel.unary_stream(f"{SERVICE}/ReadFeed")(request):
            pass

    async def stay_silent(channel: grpc.aio.Channel) -> None:
        await channel.stream_stream(f"{SERVICE}/{method}")().code()

    async def hold() -> None:
        channel = grpc.aio.insecure_channel(address)
        calls = asyncio.gather(*((follow if method == "ReadFeed" else stay_silent)(channel) for _ in range(count)))
        await asyncio.sleep(2)
        ready.set()
        await calls

    os.nice(19)
    asyncio.run(hold())


@contextmanager
def calls_held(server: Server, method: str, count: int) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    process = context.Process(target=hold_calls, args=(server.address, method, count, ready))
    process.start()
    try:
        assert ready.wait(60)
        yield
    finally:
        process.kill()
        process.join()


def row(case: str, figure: str, beside: str = "") -> None:
    print(f"| {case} | {figure} | {beside} |", flush=True)


def crowds() -> None:
    with serving() as server:
        alone, threads = commit_rate(server), server.status("Threads")
    with serving() as server, calls_held(server, "ReadFeed", 50):
        row("A lone writer through the server, with 50 followers", commit_rate(server), f"{alone} alone")
    with serving() as server, calls_held(server, "ReadFeed", 500):
        before = server.cpu_seconds()
        time.sleep(SECONDS)
        cores = (server.cpu_seconds() - before) / SECONDS
        row("500 idle followers", f"{cores:.3f} cores, {server.status('Threads')} threads", f"{threads} without")
    with serving() as server, calls_held(server, "CommitStream", 1030):
        figure = f"{commit_rate(server)}, {server.status('Threads')} threads"
        row("A lone writer, with 1,030 silent streams", figure, f"{alone}, {threads} threads alone")


def after_a_pause() -> None:
    with serving() as server:
        times = []
        for _ in range(5):
            time.sleep(1.02)
            began = time.perf_counter()
            server.table.snapshot()
            times.append(1000 * (time.perf_counter() - began))
        row("A snapshot after an idle second", f"{statistics.median(times):.1f} ms")


def after_too_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with serving("--nofile=1024") as server:
        host, port = server.address.split(":")
        with ExitStack() as stack:
            for _ in range(1100):
                stack.enter_context(socket.create_connection((host, int(port))))
        began = time.perf_counter()
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.initial_reconnect_backoff_ms", 100)]
        with grpc.insecure_channel(server.address, options) as channel:
            try:
                channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=3, wait_for_ready=True)
                figure = f"answered in {1000 * (time.perf_counter() - began):.0f} ms"
            except grpc.RpcError:
                figure = "no answer"
        row("A new client, after 1,100 came and left under a hard limit of 1,024 files", figure)


def empty_transactions() -> None:
    with serving(f"--as={4096 * MIB}") as server, grpc.insecure_channel(server.address) as channel:
        request = b"\x0a\x07t.lance" + b"\x12\x00" * (32 * MIB)
        began = time.perf_counter()
        try:
            outcome = Outcome.FromString(channel.unary_unary(f"{SERVICE}/Commit")(request))
            took = time.perf_counter() - began
            figure = f"{Outcome.Status.Name(outcome.status).lower()} in {took:.2f} s"
            beside = f"peak of {server.status('VmHWM') // 1024} MiB"
        except grpc.RpcError as error:
            figure, beside = error.code().name, ""
        row("64 MiB of empty transactions, under a cap of 4 GiB", figure, beside)


if __name__ == "__main__":
    crowds()
    after_a_pause()
    after_too_many_connections()
    empty_transactions()
