"""No number of connections or silent calls stops the server."""

from __future__ import annotations

import asyncio
import resource
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import grpc
import lance
import pytest

import tiltyard
from harness import NOT_SERVING, PATIENCE_S, SERVING, Server, eventually, health, ids_in, one_attempt, rows

Serve = Callable[..., Server]
CREATE = lance.LanceOperation.Overwrite(rows([]).schema, [])
#: What an HTTP/2 client says first: the preface, and empty settings.
GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


@contextmanager
def connections(server: Server, count: int) -> Iterator[int]:
    """Keeps them open, and gives the number that the server took."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    host, port = server.address.split(":")
    taken = 0
    with ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(socket.create_connection((host, int(port)), PATIENCE_S))
            try:
                connection.sendall(GREETING)
                taken += bool(connection.recv(1))
            except ConnectionError:
                pass
        yield taken


def health_of_a_new_connection(server: Server) -> bytes | None:
    with grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
        try:
            return health(channel)
        except grpc.RpcError:
            return None


def test_the_soft_limit_on_files_is_raised(serve: Serve) -> None:
    server = serve(limit="--nofile=256:2048")
    with connections(server, 300) as taken:
        assert (taken, health_of_a_new_connection(server)) == (300, SERVING)


def test_connections_leave_files_for_tables_and_the_server_recovers(serve: Serve) -> None:
    server = serve(limit="--nofile=256")
    limit = int(server.await_line(r"the limits are (\d+) connections"))
    with grpc.insecure_channel(server.address) as channel:
        server.table().append(rows([0]))
        assert health(channel) == SERVING
        with connections(server, 300) as taken:
            assert taken == limit - 2
            assert (health(channel), health_of_a_new_connection(server)) == (NOT_SERVING, None)
            with one_attempt():
                # More tables than there are files for, if all stayed open.
                assert {server.table(f"t{number}").commit(CREATE, 0).version for number in range(130)} == {1}
        eventually(lambda: health(channel) == SERVING)
    # The server may not yet have closed them all, and then this one would take the last place.
    eventually(lambda: health_of_a_new_connection(server) == SERVING)


def test_the_server_recovers_from_having_no_files_at_all(server: Server) -> None:
    with grpc.insecure_channel(server.address) as channel:
        assert health(channel) == SERVING
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        host, port = server.address.split(":")
        with socket.create_connection((host, int(port))):
            eventually(lambda: health(channel) == NOT_SERVING)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
        eventually(lambda: health(channel) == SERVING)
    assert health_of_a_new_connection(server) == SERVING


@pytest.mark.parametrize("method", ["CommitStream", "Commit", "GetSnapshot"])
def test_silent_calls_cost_no_thread_and_no_place(server: Server, method: str) -> None:
    table = server.table()
    table.append(rows([0]))
    threads = server.counter("status", "Threads")

    async def commit_beside_them() -> None:
        async with grpc.aio.insecure_channel(server.address) as channel:
            await channel.channel_ready()
            calls: list[Any] = [channel.stream_stream(f"/tiltyard.v1.Coordinator/{method}")() for _ in range(1100)]
            # A connection's calls arrive in order, so the silent ones are there once this is answered.
            await asyncio.sleep(0)
            assert await channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == SERVING
            with one_attempt():
                table.append(rows([1]))
            assert server.counter("status", "Threads") - threads < 20
            assert not any(call.done() for call in calls)

    asyncio.run(commit_beside_them())
    assert ids_in(table) == [0, 1]


def test_the_calls_that_were_silent_longest_make_room(serve: Serve) -> None:
    server = serve("--max-request-memory=64")
    limit = 2048  # What that much memory allows.

    async def commit_after_them() -> None:
        async with grpc.aio.insecure_channel(server.address) as channel:
            await channel.channel_ready()
            start_call = channel.stream_stream("/tiltyard.v1.Coordinator/CommitStream")
            # The server's threads take calls in any order. One that has been answered is known to be waiting already.
            oldest: Any = start_call()
            await oldest.write(b"")
            await oldest.read()
            calls: list[Any] = [start_call() for _ in range(2 * limit)]
            assert await asyncio.wait_for(oldest.code(), PATIENCE_S) == grpc.StatusCode.CANCELLED
            for code in islice(asyncio.as_completed([call.code() for call in calls], timeout=PATIENCE_S), limit):
                assert await code == grpc.StatusCode.CANCELLED
            with one_attempt():
                assert [type(result) for result in server.table().commit_all([CREATE], 0)] == [tiltyard.Receipt]
            assert await channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == SERVING
            # Only those two calls have displaced any more, with a read and a write each.
            assert sum(not call.done() for call in calls) >= limit - 4

    asyncio.run(commit_after_them())
