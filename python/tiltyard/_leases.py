"""Leases, which keep a version from upkeep, and the thread that renews them."""

from __future__ import annotations

import atexit
import logging
import os
import queue
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass, replace

from tiltyard._connection import Connection
from tiltyard._history import Snapshot
from tiltyard._outcomes import Error, Invalid
from tiltyard.service_pb2 import ReleaseLeaseRequest, RenewLeaseRequest

#: One server that does not answer must not hold up the leases on others, nor the end of the process.
_CALL_TIMEOUT_S = 5.0


@dataclass(eq=False)
class _Held:
    connection: Connection
    table: str
    id: str
    seconds: float
    renew_at: float = 0.0

    def renew(self) -> bool:
        """False if the lease is lost for good."""
        self.renew_at = time.monotonic() + self.seconds / 4
        request = RenewLeaseRequest(table=self.table, id=self.id, duration_ms=milliseconds(self.seconds))
        try:
            self.connection.ask("RenewLease", request)
        except Error as error:
            logging.getLogger("tiltyard").warning("the lease %s on %s was not renewed: %s", self.id, self.table, error)
            return not isinstance(error, Invalid)
        return True

    def release(self) -> None:
        with suppress(Error):  # It then ends by itself.
            self.connection.ask("ReleaseLease", ReleaseLeaseRequest(table=self.table, id=self.id))


class _Renewer:
    """Renews the leases that this process took. Its thread runs only while there are any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: set[_Held] = set()
        self._is_running = False
        #: Leases to release, or None for a mere look at the others. A finalizer may put to this at any moment.
        self.abandoned: queue.SimpleQueue[_Held | None] = queue.SimpleQueue()

    def add(self, held: _Held) -> None:
        held.renew_at = time.monotonic() + held.seconds / 4
        with self._lock:
            self._held.add(held)
            if not self._is_running:
                threading.Thread(target=self._run, name="tiltyard-leases", daemon=True).start()
                self._is_running = True
        self.abandoned.put(None)

    def release(self, held: _Held) -> None:
        if self._forget(held):
            held.release()
            self.abandoned.put(None)

    def release_all(self) -> None:
        deadline = time.monotonic() + _CALL_TIMEOUT_S
        for held in self._held.copy():
            if time.monotonic() < deadline and self._forget(held):
                replace(held, connection=replace(held.connection, timeout=0.5)).release()

    def _forget(self, held: _Held) -> bool:
        with self._lock:
            was_held = held in self._held
            self._held.discard(held)
        return was_held

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._held:
                    self._is_running = False
                    return
                due = min(self._held, key=lambda held: held.renew_at)
            if (wait := due.renew_at - time.monotonic()) > 0:
                with suppress(queue.Empty):
                    if abandoned := self.abandoned.get(timeout=wait):
                        self.release(abandoned)
            elif not due.renew():
                self._forget(due)
            elif due not in self._held:
                due.release()  # It was released while it was being renewed.


#: A forked child starts one of its own, and leaves its parent's leases alone.
_renewers = [_Renewer()]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _renewers.append(_Renewer()))


@atexit.register
def release_all() -> None:
    _renewers[-1].release_all()


class Lease:
    """Made by `Table.lease`. It is renewed until it is released, or is no longer referred to."""

    def __init__(self, connection: Connection, table: str, id: str, seconds: float, snapshot: Snapshot) -> None:
        self.id = id
        #: The version that it keeps.
        self.snapshot = snapshot
        self._held = _Held(replace(connection, timeout=min(connection.timeout, _CALL_TIMEOUT_S)), table, id, seconds)
        _renewers[-1].add(self._held)
        weakref.finalize(self, _renewers[-1].abandoned.put, self._held)

    def release(self) -> None:
        _renewers[-1].release(self._held)

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


def milliseconds(seconds: float) -> int:
    if not 0 <= seconds <= 86_400:
        raise ValueError(f"a lease cannot last or pause for {seconds} seconds: the most is a day")
    return round(1000 * seconds)
