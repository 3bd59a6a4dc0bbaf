"""No request, and no number of them, takes more memory than the server has set aside."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable

import grpc
import lance
import pytest

from harness import (
    METRICS,
    MIB,
    PATIENCE_S,
    Server,
    commit,
    eventually,
    health,
    one_attempt,
    raw_method,
    rows,
    with_property,
)
from tiltyard.service_pb2 import Outcome

Serve = Callable[..., Server]
TABLE = b"\x0a\x07t.lance"
MEMORY = "tiltyard_request_memory_bytes"
pytestmark = pytest.mark.usefixtures("exact_memory")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def nested(payload: bytes, *fields: int) -> bytes:
    """`payload` inside the fields with these numbers, the outermost first."""
    for field in reversed(fields):
        payload = varint(field << 3 | 2) + varint(len(payload)) + payload
    return payload


def empty(field: int) -> bytes:
    """Two mebibytes of a repeated field's empty values."""
    return nested(b"", field) * MIB


def test_a_request_of_empty_transactions_is_refused_under_a_cap(serve: Serve) -> None:
    server = serve(limit=f"--data={4096 * MIB}")
    server.table().append(rows([0]))
    with grpc.insecure_channel(server.address) as channel:
        outcome = commit(channel, TABLE + empty(2) * 32)
    assert (outcome.status, "--max-request-memory" in outcome.message) == (Outcome.INVALID, True)
    assert server.peak_mib() < 512
    assert server.table().append(rows([1])).version == 2


def test_whatever_grows_when_it_is_parsed_is_refused_first(serve: Serve) -> None:
    containers = 65_536
    sparse_bitmap = struct.pack("<II", 12346, containers) + bytes(10 * containers)
    fragment, index = (2, 1, 100, 1), (2, 1, 103, 1)
    requests = {
        "fragments": nested(empty(1), 2, 1, 100),
        "files of a fragment": nested(empty(2), *fragment),
        "fields of a file": nested(bytes(4 * MIB), *fragment, 2, 2),
        "entries of a map": nested(empty(4), 2, 1),
        "keys that are integers": nested(bytes(MIB), 2, 4, 2),
        "keys that are strings": nested(empty(3), 2, 4),
        "unknown fields": empty(15),
        "a known field with another type": b"\x10\x00" * MIB,
        "fields in a group": b"\x7b" + b"\x08\x00" * MIB + b"\x7c",
        "segments of row ids": nested(empty(1), *fragment, 5),
        "a bitmap of row ids": nested(b"\x55" * MIB, *fragment, 5, 1, 3, 3),
        "runs of versions": nested(empty(1), *fragment, 9),
        "a reuse history": nested(empty(1), *index, 6, 2, 1),
        "details of a MemWAL": nested(empty(10), *index, 6, 2),
        "sparse bitmaps": nested(sparse_bitmap, *index, 5) * 10,
    }
    server = serve("--max-request-memory=64")
    server.table().append(rows([0]))
    before = server.peak_mib()
    with grpc.insecure_channel(server.address) as channel:
        for name, request in requests.items():
            outcome = commit(channel, TABLE + request)
            assert (outcome.status, "--max-request-memory" in outcome.message) == (Outcome.INVALID, True), name
        for method in ("GetSnapshot", "Find", "TakeOver", "DropTable"):
            with pytest.raises(grpc.RpcError, match="max-request-memory"):
                raw_method(channel, method)(TABLE + empty(15))
    assert server.peak_mib() - before < 64


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_compressed_request_is_inflated_within_the_limits(serve: Serve, compression: grpc.Compression) -> None:
    server = serve("--max-message=4")
    server.table().append(rows([0]))
    before = server.peak_mib()
    with grpc.insecure_channel(server.address, compression=compression) as channel:
        assert commit(channel, with_property(100_000)).version == 2
        outcome = commit(channel, TABLE + nested(bytes(128 * MIB), 3))
        assert (outcome.status, "larger than max" in outcome.message) == (Outcome.INVALID, True)
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            health(channel, b"x" * 100)
    assert server.peak_mib() - before < 64


def test_bytes_that_are_no_request_are_invalid(server: Server) -> None:
    with grpc.insecure_channel(server.address) as channel:
        for request in (b"\xff", TABLE[:-1], b"\x1f\x8b\x08", b"\x78\x9c", b"\x0a\x01\xff"):
            assert commit(channel, request).status == Outcome.INVALID, request


def test_large_requests_share_the_memory_until_their_outcomes_and_leave_some(serve: Serve) -> None:
    server = serve("--max-request-memory=64", "--publish-interval=60000", METRICS)
    server.table().append(rows([0]))
    with grpc.insecure_channel(server.address) as channel:
        calls = [raw_method(channel, "Commit").future(with_property(MIB)) for _ in range(40)]

        def admitted() -> int | None:
            waiting = sum(not call.done() for call in calls)
            return waiting if server.metrics()['tiltyard_in_flight{table="t.lance"}'] == waiting else None

        held = eventually(admitted)
        assert held * MIB < server.metrics()[MEMORY] <= 56 * MIB
        with one_attempt():
            create = lance.LanceOperation.Overwrite(rows([]).schema, [])
            assert server.table("small.lance").commit(create, 0).version == 1
        assert server.stop() == 0
        outcomes = [Outcome.FromString(call.result()) for call in calls]
    assert held < 40
    assert Counter((outcome.status, outcome.retryable) for outcome in outcomes) == {
        (Outcome.COMMITTED, False): held,
        (Outcome.FAILED, True): 40 - held,
    }


def test_requests_that_arrive_together_are_bounded_and_give_all_back(serve: Serve) -> None:
    server = serve("--max-request-memory=64", METRICS)
    server.table().append(rows([0]))
    request = TABLE + empty(2) * 8
    with grpc.insecure_channel(server.address) as channel:
        calls = [raw_method(channel, "Commit").future(request, timeout=PATIENCE_S) for _ in range(48)]
        for call in calls:
            if call.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
                assert Outcome.FromString(call.result()).status in (Outcome.INVALID, Outcome.FAILED)
    assert server.peak_mib() < 48 * 16 / 2
    assert server.table().append(rows([1])).version == 2
    eventually(lambda: server.metrics()[MEMORY] == 0)
