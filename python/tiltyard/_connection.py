"""Calls to one server, with retries. A connection holds only plain data, so that it can be pickled."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import grpc

from tiltyard import _commit_sockets, service_pb2
from tiltyard._channels import Channels
from tiltyard._outcomes import Error, Failed, Invalid, Receipt, Unauthenticated, UnknownOutcome
from tiltyard._relays import Relays
from tiltyard._retry import Submission, attempts, error_of, is_transient

if TYPE_CHECKING:
    from tiltyard._private_servers import Owner

#: The last transport is the one in use. Earlier ones were inherited across a fork, and stay in the
#: list because even freeing them could hang.
_transports: list[Channels | Relays] = [Channels()]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _transports.append(Relays() if _transports[-1].used else Channels()))


@dataclass(frozen=True)
class Connection:
    address: str
    token: str | None = field(repr=False)
    #: True trusts the system's authorities, and bytes are those to trust, as PEM.
    tls: bool | bytes = field(repr=False)
    timeout: float
    #: These two are set for a private server.
    owner: Owner | None = None
    commit_socket: str | None = None

    def ask(self, method: str, request: Any) -> Any:
        """Makes a call that is safe to repeat."""
        for left in self._attempts():
            try:
                return self._call(method, request, left)
            except grpc.RpcError as failure:
                error = error_of(failure)
                if not is_transient(failure):
                    break
        raise error

    def ask_once(self, method: str, request: Any) -> Any:
        """Makes a call that is not safe to repeat. It waits for a connection, and then sends the request once."""
        try:
            return self._call(method, request, self.timeout, wait_for_ready=True)
        except grpc.RpcError as failure:
            error = error_of(failure)
            if not isinstance(error, Invalid | Unauthenticated):
                error = UnknownOutcome(f"it may have been done, and was not sent again: {error}")
        raise error

    def submit(self, method: str, request: Any, hear: Callable[[service_pb2.Outcome], None] | None = None) -> Receipt:
        """Sends the same request until its outcome is known, or the time is up. `hear` is shown each answer."""
        submission = Submission()
        commit_socket = self.commit_socket if method == "Commit" else None
        for left in self._attempts():
            try:
                outcome = _commit_sockets.commit(commit_socket, request, left) if commit_socket else None
                if outcome is None:
                    outcome = self._call(method, request, left)
                submission.answered(outcome)
                if hear:
                    hear(outcome)
            except grpc.RpcError as failure:
                submission.interrupted(failure)
            if submission.settled:
                break
            commit_socket = None  # It may have no room for another connection.
        result = submission.result()
        if isinstance(result, Error):
            raise result
        return result

    def submit_all(self, requests: Sequence[service_pb2.CommitRequest]) -> list[Receipt | Error]:
        submissions = [Submission() for _ in requests]
        waiting = list(zip(requests, submissions, strict=True))
        for left in self._attempts():
            answered = 0
            try:
                for outcome in self._stream("CommitStream", [request for request, _ in waiting], left):
                    waiting[answered][1].answered(outcome)
                    answered += 1
            except grpc.RpcError as failure:
                for _, submission in waiting[answered:]:
                    submission.interrupted(failure)
            waiting = [(request, submission) for request, submission in waiting if not submission.settled]
            if not waiting:
                break
        return [submission.result() for submission in submissions]

    def read_feed(self, request: service_pb2.FeedRequest) -> Iterator[service_pb2.FeedEvent]:
        """Resumes where it was after a lost connection, and gives up if it cannot reconnect within `timeout`."""
        tries = self._attempts()
        # The last entry is read again on resuming. If it has changed, the offsets are now another log's.
        last: service_pb2.LogEntry | None = None
        while next(tries, None):
            if last is not None:
                request.from_offset = last.offset
            events = self._stream("ReadFeed", request, None)
            try:
                for event in events:
                    if last is not None and _is_repeated(event, last, request.table):
                        continue
                    if event.HasField("entry"):
                        last = event.entry
                    elif event.HasField("gap"):
                        last = None
                    request.from_offset = event.next_offset
                    tries = attempts(self.timeout)
                    yield event
                return
            except grpc.RpcError as failure:
                error = error_of(failure)
                if not is_transient(failure):
                    break
            finally:
                events.close()
        raise error

    def _attempts(self) -> Iterator[float]:
        if self.owner:
            self.owner.check_is_near()
        return attempts(self.timeout)

    def _call(self, method: str, request: Any, timeout: float, **options: Any) -> Any:
        return _transports[-1].call((self.address, self.tls), method, request, self._options(timeout) | options)

    def _stream(self, method: str, request: Any, timeout: float | None) -> Generator[Any, None, None]:
        return _transports[-1].stream((self.address, self.tls), method, request, self._options(timeout))

    def _options(self, timeout: float | None) -> dict[str, Any]:
        return {"timeout": timeout, "metadata": (("authorization", f"Bearer {self.token}"),) if self.token else None}


def _is_repeated(event: service_pb2.FeedEvent, last: service_pb2.LogEntry, table: str) -> bool:
    """Whether a feed that resumed at `last` has yet to get past it. Raises if the log no longer has that entry."""
    if event.HasField("entry"):
        if event.entry.offset > last.offset:
            return False
        if event.entry == last:
            return True
    elif event.next_offset > last.offset:
        return False
    elif event.HasField("foreign_versions"):
        return True
    raise Failed(f"{table} was replaced or restored from a backup: offset {last.offset} is not what this feed read")
