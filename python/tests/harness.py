"""A real server on loopback, and what the tests say about tables."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import grpc
import lance
import pyarrow as pa

import tiltyard
from tiltyard import service_pb2

PROJECT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TILTYARD", PROJECT / "build/bin/tiltyard")).resolve()
PEERS = Path(os.environ.get("TILTYARD_PEERS", PROJECT / "build/peers")).resolve()
#: A bound against hangs, which no machine should come near.
PATIENCE_S = 300
#: The option that `Server.metrics` needs. It is not the default, since it makes stopping take two seconds.
METRICS = "--metrics=127.0.0.1:0"
MIB = 1 << 20
#: What `health` gives.
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"

_Found = TypeVar("_Found")


def eventually(look: Callable[[], _Found | None]) -> _Found:
    deadline = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def one_attempt() -> AbstractContextManager[object]:
    """Stops the client from trying again, so that it raises the first error that it meets.

    A short timeout would end its attempts too, but on a slow machine with a deadline's error instead.
    """
    return mock.patch("tiltyard._connection.attempts", lambda timeout: iter([timeout]))


class Server:
    def __init__(self, root: Path | str, log: Path, *options: str | Path, limit: str | None = None) -> None:
        """`limit` is an option of `prlimit`, such as "--nofile=256"."""
        self.root, self.log, self._options, self._limit = root, log, options, limit
        self.address = "127.0.0.1:0"
        self.start()

    def start(self) -> None:
        """Starts the process. A server that is started again keeps its port."""
        command: list[str | Path] = [PROGRAM, "serve", "--root", self.root, "--listen", self.address]
        if self._limit:
            command = ["prlimit", self._limit, *command]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*command, *self._options], stderr=log)
        self.address = self.await_line(r" serves .* on (\S+)\n")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()

    def await_line(self, pattern: str) -> str:
        def look() -> re.Match[str] | None:
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log.read_text())
            assert found or not ended, self.log.read_text()
            return found

        return eventually(look)[1]

    def client(self, **options: Any) -> tiltyard.Client:
        return tiltyard.Client(self.address, **{"timeout": PATIENCE_S} | options)

    def table(self, name: str = "t.lance", **options: Any) -> tiltyard.Table:
        return self.client(**options).table(name)

    def metrics(self) -> dict[str, float]:
        assert METRICS in self._options
        url = self.await_line(r"metrics are at (\S+)\n")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            lines = [line.rsplit(" ", 1) for line in reply.read().decode().splitlines() if line[0] != "#"]
        return {name: float(value) for name, value in lines}

    def counter(self, file: str, name: str) -> int:
        """A number from the process's folder in /proc, such as "Threads" in "status"."""
        found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/{file}").read_text(), re.MULTILINE)
        assert found
        return int(found[1])

    def peak_mib(self) -> int:
        """Needs the fixture `exact_memory`."""
        assert b"dirty_decay_ms:0" in Path(f"/proc/{self.process.pid}/environ").read_bytes()
        return self.counter("status", "VmHWM") // 1024

    def await_in_flight(self, count: int) -> None:
        eventually(lambda: self.metrics().get('tiltyard_in_flight{table="t.lance"}') == count)


def commit_method(channel: grpc.Channel) -> Any:
    """The bare call, with no retry."""
    return channel.unary_unary(
        "/tiltyard.v1.Coordinator/Commit", service_pb2.CommitRequest.SerializeToString, service_pb2.Outcome.FromString
    )


def raw_method(channel: grpc.Channel, name: str, kind: str = "unary_unary") -> Any:
    """The bare call, which takes and gives bytes."""
    return getattr(channel, kind)(f"/tiltyard.v1.Coordinator/{name}")


def health(channel: grpc.Channel, service: bytes = b"") -> bytes:
    check = channel.unary_unary("/grpc.health.v1.Health/Check")
    return bytes(check(bytes([10, len(service)]) + service, timeout=PATIENCE_S))


def request_for(work: Any, table: str = "t.lance") -> service_pb2.CommitRequest:
    request = service_pb2.CommitRequest(table=table)
    tiltyard._staged.put_staged(request.transactions.add(), work)
    return request


def with_property(size: int, table: str = "t.lance") -> bytes:
    """A request of about this size, which appends nothing."""
    return request_for(tiltyard.Staged([], 1, properties={"large": "x" * size}), table).SerializeToString()


def commit(channel: grpc.Channel, request: bytes) -> service_pb2.Outcome:
    return service_pb2.Outcome.FromString(raw_method(channel, "Commit")(request, timeout=PATIENCE_S))


def rows(ids: Iterable[int], value: int = 0) -> pa.Table:
    keys = pa.array(ids, pa.int64())
    return pa.table({"id": keys, "value": pa.array([value] * len(keys), pa.int64())})


def staged_append(table: tiltyard.Table, ids: Iterable[int]) -> lance.Transaction:
    return lance.fragment.write_fragments(rows(ids), table.dataset(), return_transaction=True)


def contents(table: tiltyard.Table) -> list[tuple[int, int]]:
    """Each row's id and value as pylance reads them, sorted."""
    found = table.dataset().to_table(["id", "value"])
    return sorted(zip(found["id"].to_pylist(), found["value"].to_pylist(), strict=True))


def ids_in(table: tiltyard.Table) -> list[int]:
    return [row_id for row_id, _ in contents(table)]


def entries(table: tiltyard.Table) -> list[tiltyard.LogEntry]:
    return [event for event in table.feed() if isinstance(event, tiltyard.LogEntry)]


def coverage_of(dataset: lance.LanceDataset) -> dict[str, int]:
    """By the name of each index, the live rows that it covers."""
    rows_of = {fragment.fragment_id: fragment.count_rows() for fragment in dataset.get_fragments()}
    covered = dict[str, int]()
    for segment in dataset.list_indices():
        covered[segment["name"]] = covered.get(segment["name"], 0) + sum(
            rows_of.get(id, 0) for id in segment["fragment_ids"]
        )
    return covered


def upkeep(table: Path, **settings: str) -> dict[str, Any]:
    """Runs `tiltyard upkeep`, after committing settings such as `keep_all_for`."""
    flags = [f"--config=tiltyard.{name}={value}" for name, value in settings.items()]
    run = subprocess.run([PROGRAM, "upkeep", "--json", *flags, table], capture_output=True, text=True)
    assert run.stdout, run.stderr
    report = dict(json.loads(run.stdout))
    assert run.returncode == bool(report["problems"]), run.stderr
    return report


def assert_sound(table: tiltyard.Table) -> None:
    verify = subprocess.run([PROGRAM, "verify", table.snapshot().uri], capture_output=True, text=True)
    assert verify.returncode == 0, verify.stdout + verify.stderr
