"""Calls from a process that was forked after its parent had used gRPC.

gRPC hangs in such a process, whatever its fork support is set to, since it inherits the state of
threads that are gone. So each call is handed to a relay: a fresh interpreter, kept for the next one.
"""

from __future__ import annotations

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import grpc

from tiltyard._channels import CallError, Channels


class Relays:
    """Has the interface of `Channels`, but makes each call through a relay process."""

    used = True

    def __init__(self) -> None:
        self._idle: list[tuple[subprocess.Popen[bytes], Connection]] = []

    def call(self, *arguments: Any) -> Any:
        (reply,) = self._relay(arguments, is_stream=False)
        return reply

    def stream(self, *arguments: Any) -> Generator[Any, None, None]:
        return self._relay(arguments, is_stream=True)

    def _relay(self, arguments: tuple[Any, ...], *, is_stream: bool) -> Generator[Any, None, None]:
        try:
            process, pipe = self._idle.pop()
        except IndexError:
            process, pipe = _start()
        try:
            pipe.send((is_stream, arguments))
            while (reply := pipe.recv()) is not None and not isinstance(reply, Exception):
                yield reply
        except BaseException as failure:
            pipe.close()
            process.kill()
            process.wait()
            if isinstance(failure, EOFError | OSError):
                raise CallError(grpc.StatusCode.UNAVAILABLE, "the relay process ended") from failure
            raise
        self._idle.append((process, pipe))
        if reply is not None:
            raise reply


def _start() -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-c", f"import {__name__} as relay; relay.serve({theirs.fileno()})"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment, start_new_session=True), ours


def serve(descriptor: int) -> None:
    """The main loop of a relay process. It sends each call's replies, and then None or an exception."""
    pipe, channels, calls = Connection(descriptor), Channels(), queue.SimpleQueue[Any]()

    def work() -> None:
        while True:
            end: Exception | None = None
            is_stream, arguments = calls.get()
            try:
                for reply in channels.stream(*arguments) if is_stream else [channels.call(*arguments)]:
                    pipe.send(reply)
            except grpc.RpcError as failure:
                end = CallError(failure.code(), failure.details())
            except Exception as failure:
                end = failure
            pipe.send(end)

    # Calls run on another thread, so that this one sees the pipe close and exits even in the middle
    # of a call.
    threading.Thread(target=work, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            calls.put(pipe.recv())
    os._exit(0)
