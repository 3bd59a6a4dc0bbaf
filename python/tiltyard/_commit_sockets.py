"""Sends small commits to a private server without gRPC, which would more than double their cost.

tools/server/commit_socket.h describes the bytes.
"""

from __future__ import annotations

import errno
import os
import socket
import struct
import time
from collections import defaultdict

import grpc

from tiltyard._channels import CallError
from tiltyard.service_pb2 import CommitRequest, Outcome

_MOST_REQUEST_BYTES = 64 << 10
#: Each call under way takes a socket, and a process may open only so many files.
_MOST_SOCKETS = 32
#: `poll` cannot wait as long as a client's timeout may be.
_LONGEST_WAIT_S = 3600
_REQUEST_HEADER = struct.Struct("<II")
_REPLY_HEADER = struct.Struct("<I")

#: By process and name of a server's socket, a stack of the connections that are not in use. None is room for one.
#: A child must not share its parent's, or it would take its outcomes, and a fork from C runs none of Python's hooks.
_idle = defaultdict[tuple[int, str], list[socket.socket | None]](lambda: [None] * _MOST_SOCKETS)


def commit(name: str, request: CommitRequest, timeout: float) -> Outcome | None:
    """None if the request has not been sent. After a `CallError` it may have been. Safe on any thread."""
    body = request.SerializeToString()
    if len(body) > _MOST_REQUEST_BYTES:
        return None
    idle = _idle[os.getpid(), name]
    try:
        connection = idle.pop()
    except IndexError:
        return None
    outcome, may_be_sent, began, timeout = None, False, time.monotonic(), min(timeout, _LONGEST_WAIT_S)
    try:
        is_new, connection = connection is None, connection or socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        if is_new:
            connection.connect(f"\0{name}")
        may_be_sent = True
        connection.sendall(_REQUEST_HEADER.pack(len(body), int(1000 * timeout)) + body, socket.MSG_NOSIGNAL)
        outcome = _receive(connection)
    except OSError as failure:
        is_late = time.monotonic() - began >= timeout
        if failure.errno is None and not is_late:
            raise  # The caller's own, from a signal handler.
        # A broken pipe refuses the request, as on a connection that has outlived its server.
        if may_be_sent and not isinstance(failure, BrokenPipeError):
            code = grpc.StatusCode.DEADLINE_EXCEEDED if is_late else grpc.StatusCode.UNAVAILABLE
            raise CallError(code, str(failure)) from None
    finally:
        # Otherwise the next call would take this one's outcome for its own, as after Ctrl-C.
        if connection and outcome is None:
            connection.close()
        idle.append(None if outcome is None else connection)
    return outcome


def _receive(connection: socket.socket) -> Outcome:
    reply = b""
    while len(reply) < _REPLY_HEADER.size or len(reply) < _REPLY_HEADER.size + _REPLY_HEADER.unpack_from(reply)[0]:
        if not (part := connection.recv(4096)):
            raise ConnectionResetError(errno.ECONNRESET, "the server hung up")
        reply += part
    return Outcome.FromString(reply[_REPLY_HEADER.size :])


def _close_inherited() -> None:
    for idle in _idle.values():
        for connection in filter(None, idle):
            connection.close()
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)
