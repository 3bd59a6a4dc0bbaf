"""The socket on which a private server takes small commits without gRPC."""

from __future__ import annotations

import ctypes
import errno
import os
import socket
import struct
import subprocess
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import pytest

import tiltyard
from harness import METRICS, PATIENCE_S, PROGRAM, Server, ids_in, one_attempt, rows, with_property
from tiltyard import _commit_sockets
from tiltyard._connection import Connection
from tiltyard.service_pb2 import CommitRequest, Outcome


class Served(NamedTuple):
    server: Server
    name: str

    def table(self, **options: Any) -> tiltyard.Table:
        client = self.server.client(send_rows=True, **options)
        client._connection = replace(client._connection, commit_socket=self.name)
        return client.table("t.lance")

    def dial(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE_S)
        connection.connect(f"\0{self.name}")
        return connection


Start = Callable[..., Served]


@pytest.fixture
def start(serve: Callable[..., Server]) -> Start:
    """Its table is at version 1, with the id 0."""

    def start(*options: str, limit: str | None = None) -> Served:
        name = f"tiltyard-test-{uuid.uuid4()}"
        served = Served(serve(f"--commit-socket={name}", *options, limit=limit), name)
        served.table().append(rows([0]))
        return served

    return start


@contextmanager
def commits_by_grpc() -> Iterator[list[Any]]:
    requests, real = [], Connection._call

    def call(connection: Connection, method: str, request: Any, timeout: float) -> Any:
        if method == "Commit":
            requests.append(request)
        return real(connection, method, request, timeout)

    with mock.patch.object(Connection, "_call", call):
        yield requests


def framed(request: bytes) -> bytes:
    return struct.pack("<II", len(request), 1000 * PATIENCE_S) + request


def test_only_large_commits_go_by_grpc(start: Start) -> None:
    table = start().table()
    with commits_by_grpc() as requests:
        assert table.upsert(rows([0, 1]), on="id").updated == 1
        with pytest.raises(tiltyard.Conflict):
            table.append(rows([2]), expect_version=1)
        assert not requests
        table.append(rows(range(2, 10_000)))
        assert len(requests) == 1
    assert ids_in(table) == list(range(10_000))


def test_a_commit_whose_reply_is_lost_is_applied_once(start: Start) -> None:
    table, real = start().table(), _commit_sockets._receive

    def lose(connection: socket.socket) -> None:
        real(connection)
        raise ConnectionResetError(errno.ECONNRESET, "lost")

    with mock.patch.object(_commit_sockets, "_receive", lose):
        assert table.append(rows([1])).duplicate
        with one_attempt(), pytest.raises(tiltyard.UnknownOutcome):
            table.append(rows([2]))
    assert ids_in(table) == [0, 1, 2]


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, TimeoutError])
def test_what_a_signal_handler_raises_ends_its_call_and_no_other(
    start: Start, interruption: type[BaseException]
) -> None:
    table = start().table()
    with mock.patch.object(_commit_sockets, "_receive", side_effect=interruption), pytest.raises(interruption):
        table.append(rows([1]))
    assert table.append(rows([2, 3])).inserted == 2


def test_an_error_at_the_end_of_sending_leaves_the_outcome_unknown(start: Start) -> None:
    table, real = start().table(), socket.socket.sendall

    def send(*arguments: Any) -> None:
        real(*arguments)
        raise InterruptedError(errno.EINTR, "a signal")

    with mock.patch.object(socket.socket, "sendall", send), one_attempt(), pytest.raises(tiltyard.UnknownOutcome):
        table.append(rows([1]))


def append_batches(table: tiltyard.Table, size: int) -> None:
    """Each writer has a size of its own, by which it knows its receipts."""
    for _ in range(20):
        assert table.append(rows([size] * size)).inserted == size


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("fork", [os.fork, ctypes.PyDLL(None).fork], ids=["python", "without hooks"])
def test_forked_children_get_their_own_outcomes(start: Start, fork: Callable[[], int]) -> None:
    table, children = start().table(), []
    table.append(rows([0]))
    for size in (2, 3):
        if child := fork():
            children.append(child)
            continue
        try:
            append_batches(table, size)
            os._exit(0)
        finally:
            os._exit(1)
    append_batches(table, 1)
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
    assert len(ids_in(table)) == 2 + 20 * (1 + 2 + 3)


def test_calls_past_the_most_sockets_go_by_grpc_and_a_drain_answers_all(start: Start) -> None:
    served, count = start("--publish-interval=60000", METRICS), _commit_sockets._MOST_SOCKETS + 3
    table = served.table()
    with commits_by_grpc() as requests, ThreadPoolExecutor(count) as threads:
        calls = [threads.submit(table.append, rows([size] * size)) for size in range(1, count + 1)]
        served.server.await_in_flight(count)
        assert served.server.stop() == 0
    assert ([call.result().inserted for call in calls], len(requests)) == (list(range(1, count + 1)), 3)


def test_commits_go_on_when_it_has_no_room(start: Start) -> None:
    served = start(limit="--nofile=256")
    _commit_sockets._close_inherited()
    with ExitStack() as stack, commits_by_grpc() as requests:
        for _ in range(128):
            stack.enter_context(served.dial())
        assert (served.table().append(rows([1])).version, len(requests)) == (2, 1)


def test_a_commit_ends_before_its_timeout(start: Start) -> None:
    served = start("--publish-interval=60000")
    with served.dial() as connection:
        request = with_property(1)
        connection.sendall(struct.pack("<II", len(request), 50) + request)
        assert _commit_sockets._receive(connection).status == Outcome.FAILED


def test_a_server_that_never_answers_leaves_the_outcome_unknown() -> None:
    name = f"tiltyard-test-{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX) as silent, one_attempt():
        silent.bind(f"\0{name}")
        silent.listen()
        with pytest.raises(tiltyard.UnknownOutcome, match="DEADLINE_EXCEEDED"):
            Connection(f"unix-abstract:{name}", None, False, 0.05, commit_socket=name).submit("Commit", CommitRequest())


def test_bad_bytes_harm_nothing(start: Start) -> None:
    served = start()
    with served.dial() as connection:
        for request in (b"", b"\xff", b"\x1f\x8b\x08"):
            connection.sendall(framed(request))
            assert _commit_sockets._receive(connection).status == Outcome.INVALID
        connection.sendall(struct.pack("<II", _commit_sockets._MOST_REQUEST_BYTES + 1, 1000))
        assert connection.recv(1) == b""
    with served.dial() as deaf, pytest.raises(ConnectionError):
        while True:
            deaf.sendall(framed(b""))
    with served.dial() as halfway:
        halfway.sendall(framed(with_property(100))[:-1])
        assert served.table().append(rows([1])).version == 2
        assert served.server.stop() == 0


def test_it_cannot_be_a_way_around_a_token(tmp_path: Path) -> None:
    command: list[str | Path] = [PROGRAM, "serve", "--root", tmp_path, "--commit-socket=s", "--token-file=token"]
    refusal = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert refusal.returncode and "excludes" in refusal.stderr
