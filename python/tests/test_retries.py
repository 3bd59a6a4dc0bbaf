"""What the client does and says when answers go missing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
import pytest

import tiltyard
from harness import PATIENCE_S, Server, commit_method, ids_in, staged_append
from tiltyard.service_pb2 import CommitRequest, Outcome

Code = grpc.StatusCode
Answer = Callable[[CommitRequest], Any]


@contextmanager
def stand_in(answer: Answer, timeout: float = PATIENCE_S) -> Iterator[tiltyard.Table]:
    """A table on a server of our own, which answers each commit with an outcome or an error's code."""

    def commit(request: CommitRequest, call: Any) -> Outcome:
        reply = answer(request)
        return reply if isinstance(reply, Outcome) else call.abort(reply, "as scripted")

    def stream(requests: Iterator[CommitRequest], call: Any) -> Iterator[Outcome]:
        return (commit(request, call) for request in requests)

    codecs = CommitRequest.FromString, Outcome.SerializeToString
    methods = {
        "Commit": grpc.unary_unary_rpc_method_handler(commit, *codecs),
        "CommitStream": grpc.stream_stream_rpc_method_handler(stream, *codecs),
    }
    server = grpc.server(
        ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("tiltyard.v1.Coordinator", methods)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield tiltyard.Client(f"127.0.0.1:{port}", timeout=timeout).table("t.lance")
    finally:
        server.stop(0).wait()


def test_a_commit_whose_reply_is_lost_is_applied_once(server: Server, table: tiltyard.Table) -> None:
    seen: list[CommitRequest] = []

    def lose_every_third_reply(request: CommitRequest) -> Any:
        seen.append(request)
        outcome = commit_method(channel)(request)
        return Code.UNAVAILABLE if len(seen) % 3 == 1 else outcome

    fragments = [staged_append(table, [row]).operation.fragments for row in range(10, 14)]
    with grpc.insecure_channel(server.address) as channel, stand_in(lose_every_third_reply) as relayed:
        assert relayed.commit(fragments[0], 1).duplicate
        results = relayed.commit_all(fragments[1:], 1)
    assert seen[0] == seen[1]
    receipts = [(r.offset, r.duplicate) for r in results if isinstance(r, tiltyard.Receipt)]
    assert (receipts, ids_in(table)) == ([(2, False), (3, True), (4, False)], list(range(14)))


def outcome(status: Any, retryable: bool = False, uuid: str = "u") -> Outcome:
    return Outcome(status=status, retryable=retryable, uuid=uuid)


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ([outcome(Outcome.FAILED, True), outcome(Outcome.UNKNOWN, True), outcome(Outcome.COMMITTED)], tiltyard.Receipt),
        ([outcome(Outcome.FAILED, True), outcome(Outcome.FAILED)], tiltyard.Failed),
        ([outcome(Outcome.UNKNOWN)], tiltyard.UnknownOutcome),
        ([Code.UNAVAILABLE, outcome(Outcome.CONFLICT, True)], tiltyard.RetryableConflict),
        ([Code.UNAVAILABLE, outcome(Outcome.INVALID)], tiltyard.Invalid),
        # The second attempt was not applied, which says nothing about the first.
        ([Code.UNAVAILABLE, outcome(Outcome.FAILED)], tiltyard.UnknownOutcome),
        ([Code.UNAVAILABLE, outcome(Outcome.INVALID, uuid="")], tiltyard.UnknownOutcome),
        ([outcome(Outcome.UNKNOWN, True), Code.UNAUTHENTICATED], tiltyard.UnknownOutcome),
    ],
)
def test_not_applied_is_said_only_when_it_is_certain(script: list[Any], result: type) -> None:
    left = list(script)
    with stand_in(lambda _: left.pop(0)) as table:
        assert ([type(found) for found in table.commit_all([[]], 1)], left) == ([result], [])


def test_it_gives_up_in_the_end() -> None:
    with stand_in(lambda _: Code.UNAVAILABLE, timeout=0.5) as table, pytest.raises(tiltyard.UnknownOutcome):
        table.commit([], 1)
