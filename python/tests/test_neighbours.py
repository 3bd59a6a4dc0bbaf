"""A table that stalls, or a client that does not read, leaves room for the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc
import lance
import pytest

import tiltyard
from harness import (
    METRICS,
    MIB,
    PATIENCE_S,
    PROGRAM,
    SERVING,
    Server,
    commit,
    eventually,
    health,
    one_attempt,
    raw_method,
    rows,
    with_property,
)
from tiltyard.service_pb2 import FeedEvent, FeedRequest, Outcome, SnapshotRequest, TakeOverRequest

Serve = Callable[..., Server]
Op = lance.LanceOperation
#: After its first version, a table's commits wait for a minute, or until the server stops.
HELD = ("--publish-interval=60000", "--grace=0")
#: Without these, gRPC would take megabytes off the server's hands for a client that reads nothing.
SMALL_WINDOW = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]


def create(server: Server, name: str = "t.lance") -> tiltyard.Table:
    table = server.table(name)
    with one_attempt():
        table.commit(Op.Overwrite(rows([]).schema, []), 0)
    return table


def ended(calls: list[Any], count: int) -> list[Any]:
    """The calls that have ended, once there are so many."""
    eventually(lambda: sum(call.done() for call in calls) >= count)
    return [call for call in calls if call.done()]


def test_one_table_gets_only_some_of_the_calls_and_they_hold_up_no_commit(serve: Serve) -> None:
    server = serve("--max-calls=100", *HELD)
    create(server)
    with grpc.insecure_channel(server.address) as channel:
        request = TakeOverRequest(table="t.lance").SerializeToString()
        calls = [raw_method(channel, "TakeOver").future(request) for _ in range(101)]
        assert all("limit of 100 calls" in call.details() for call in ended(calls, 26))
        with one_attempt():
            assert create(server, "other.lance").snapshot().version == 1
        assert sum(call.done() for call in calls) == 26


def test_callers_that_leave_a_queue_give_their_places_back(serve: Serve) -> None:
    server = serve("--max-calls=100", *HELD)
    table = create(server)
    with grpc.insecure_channel(server.address) as channel:
        request = TakeOverRequest(table="t.lance").SerializeToString()
        ended([raw_method(channel, "TakeOver").future(request) for _ in range(101)], 1)
    # The first to take over would make a second version.
    assert table.snapshot().version == 1


def test_callers_that_leave_a_stalled_disk_give_their_places_back(
    serve: Serve, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    stall = tmp_path / "stall"
    shim = {"LD_PRELOAD": PROGRAM.with_name("libfault_shim.so"), "STALL_WHILE": stall}
    # Only manifests, or the stall might be the archive's.
    for name, value in (shim | {"FAULT_KINDS": "link", "FAULT_PATH": "_versions"}).items():
        monkeypatch.setenv(name, str(value))
    server = serve("--max-calls=100")
    create(server)
    stall.touch()
    with grpc.insecure_channel(server.address) as channel:
        stalled = raw_method(channel, "Commit").future(with_property(1))
        server.await_line("shim: (stalled)")
        latest = SnapshotRequest(table="t.lance").SerializeToString()
        calls = [raw_method(channel, "GetSnapshot").future(latest) for _ in range(101)]
        assert ended(calls, 1)[0].code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        for call in calls:
            call.cancel()
        # A version that is named needs no refresh, but it does need a place.
        assert server.table().snapshot(1).version == 1
        stall.unlink()
        assert Outcome.FromString(stalled.result()).version == 2


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_stalled_tables_leave_memory_for_small_commits_and_health(serve: Serve, compression: grpc.Compression) -> None:
    server = serve("--max-request-memory=16", METRICS, *HELD)
    with grpc.insecure_channel(server.address) as channel:
        calls = []
        for name in ("a", "b"):
            create(server, name)
            flood = [raw_method(channel, "Commit").future(with_property(10_000, name)) for _ in range(200)]

            def is_settled(name: str = name, flood: list[Any] = flood) -> bool:
                waiting = sum(not call.done() for call in flood)
                return server.metrics()[f'tiltyard_in_flight{{table="{name}"}}'] == waiting

            eventually(is_settled)
            calls += flood
        # So only the part that is kept for small requests is left.
        assert server.metrics()["tiltyard_request_memory_bytes"] > 14 * MIB
        lance.write_dataset(rows([0]), Path(server.root, "t.lance"))
        with grpc.insecure_channel(server.address, compression=compression) as other:
            assert health(other) == SERVING
            assert commit(other, with_property(10_000)).version == 2


def test_replies_that_nobody_reads_take_no_memory_from_commits(serve: Serve) -> None:
    server = serve("--max-request-memory=32")
    create(server).commit(Op.UpdateConfig(Op.UpdateMap({"large": "x" * MIB})), 1)
    with grpc.insecure_channel(server.address, SMALL_WINDOW) as channel:
        request = SnapshotRequest(table="t.lance").SerializeToString()
        calls = [raw_method(channel, "GetSnapshot", "unary_stream")(request) for _ in range(40)]
        for call in calls:
            call.initial_metadata()
        assert commit(channel, with_property(2 * MIB)).version == 3
        for call in calls:
            with suppress(grpc.RpcError):
                assert len(b"".join(call)) > MIB
        # A quarter of the budget holds seven of them.
        assert Counter(call.code() for call in calls) == {grpc.StatusCode.OK: 7, grpc.StatusCode.CANCELLED: 33}


def test_a_stream_waits_for_its_own_requests_and_keeps_their_order(serve: Serve) -> None:
    server = serve("--max-request-memory=16", "--publish-interval=50")
    create(server)
    requests = [with_property(300_000 if number % 2 else 1) for number in range(60)]
    with grpc.insecure_channel(server.address) as channel:
        replies = raw_method(channel, "CommitStream", "stream_stream")(iter(requests), PATIENCE_S)
        outcomes = [Outcome.FromString(reply) for reply in replies]
    assert [(outcome.status, outcome.offset) for outcome in outcomes] == [(Outcome.COMMITTED, n) for n in range(1, 61)]


@pytest.mark.usefixtures("exact_memory")
def test_feeds_that_nobody_reads_hold_one_copy_of_the_log(server: Server) -> None:
    feeds, commits = 100, 6000
    create(server)
    with grpc.insecure_channel(server.address) as channel:
        requests = (with_property(100) for _ in range(commits))
        assert len(list(raw_method(channel, "CommitStream", "stream_stream")(requests, PATIENCE_S))) == commits
    before = server.peak_mib()
    with grpc.insecure_channel(server.address, SMALL_WINDOW) as channel:
        request = FeedRequest(table="t.lance").SerializeToString()
        calls = []
        # One at a time, since a feed that is starting has its own copy of what is not yet archived.
        for _ in range(feeds):
            calls.append(raw_method(channel, "ReadFeed", "unary_stream")(request, PATIENCE_S))
            assert FeedEvent.FromString(next(calls[-1])).next_offset == 1
        assert server.peak_mib() - before < feeds
        assert [FeedEvent.FromString(event).entry.offset for event in calls[0]] == list(range(1, commits + 1))
