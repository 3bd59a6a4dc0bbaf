"""The servers that `connect` starts for folders and `s3://` prefixes.

Each listens on abstract sockets, takes only this user's connections, and stops when this process ends.
"""

from __future__ import annotations

import atexit
import json
import logging
import os
import secrets
import shutil
import socket
import subprocess
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tiltyard import _leases
from tiltyard._outcomes import Failed

_MOST_RESTARTS = 5
#: A little more than the server gives its commits to finish.
_STOP_TIMEOUT_S = 30
_log = logging.getLogger("tiltyard")


class Owner(NamedTuple):
    """The process that started a private server. A pickled table takes this along."""

    host: str
    pid: int

    def check_is_near(self) -> None:
        """Raises if its server can never be reached from here, which spares the caller a whole timeout."""
        if self.host != socket.gethostname():
            raise Failed(f"this table's private server is on {self.host}. For several machines, run `tiltyard serve`")
        if not os.access(f"/proc/{self.pid}", os.F_OK):
            raise Failed(f"this table's private server has ended with process {self.pid}: connect again")


class PrivateServer:
    def __init__(self, root: str, storage_options: Mapping[str, str]) -> None:
        """Returns once it serves."""
        self.owner = Owner(socket.gethostname(), os.getpid())
        name = f"tiltyard-{self.owner.pid}-{secrets.token_hex(16)}"
        self.address, self.commit_socket = f"unix-abstract:{name}", f"{name}-commits"
        self._command = [_find_program(), "serve", f"--root={root}", f"--listen={self.address}"]
        self._command += [f"--parent={self.owner.pid}", f"--commit-socket={self.commit_socket}"]
        self._command += ["--storage-options-from-stdin"]
        self._storage_options = json.dumps(dict(storage_options))
        self._is_stopping = False
        self._process = self._start()
        serves = Future[None]()
        self.supervisor = threading.Thread(target=self._supervise, args=[serves], name="tiltyard-server", daemon=True)
        self.supervisor.start()
        serves.result()

    def stop(self) -> None:
        self._is_stopping = True
        self._process.terminate()
        self.supervisor.join(_STOP_TIMEOUT_S)
        self._process.kill()

    def _start(self) -> subprocess.Popen[str]:
        # In a session of its own it does not hear Ctrl-C, which a notebook survives.
        process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(self._storage_options)
        return process

    def _supervise(self, serves: Future[None]) -> None:
        """Passes its log on to Python's, and starts it again if it dies."""
        for restarts_left in reversed(range(_MOST_RESTARTS + 1)):
            last = ""
            with self._process:
                for line in self._process.stderr or ():
                    last = line.strip()
                    is_routine = "Z info " in last or not serves.done()
                    _log.log(logging.INFO if is_routine else logging.WARNING, "%s", last)
                    if last.endswith(f" on {self.address}") and not serves.done():
                        serves.set_result(None)
            if not serves.done():
                serves.set_exception(Failed(f"{self._command[0]} did not start: {last or self._process.returncode}"))
                return
            if self._is_stopping:
                return
            _log.warning("the private server ended with status %d", self._process.returncode)
            if restarts_left:
                self._process = self._start()


class _Servers:
    """Those that this process has started, one for each root and set of options."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[tuple[str, frozenset[tuple[str, str]]], PrivateServer] = {}

    def of(self, root: str, storage_options: Mapping[str, str]) -> PrivateServer:
        place = root, frozenset(storage_options.items())
        with self._lock:
            if place not in self._running or not self._running[place].supervisor.is_alive():
                self._running[place] = PrivateServer(root, storage_options)
            return self._running[place]

    def stop_all(self) -> None:
        _leases.release_all()
        for server in self._running.values():
            server.stop()


#: A forked child starts servers of its own, and leaves its parent's alone.
_servers = [_Servers()]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _servers.append(_Servers()))
atexit.register(lambda: _servers[-1].stop_all())


def server_of(root: str, storage_options: Mapping[str, str]) -> PrivateServer:
    return _servers[-1].of(root, storage_options)


def _find_program() -> str:
    """The one that came in the wheel, or else the one on PATH."""
    program = shutil.which("tiltyard", path=Path(__file__).parent / "bin") or shutil.which("tiltyard")
    if not program:
        raise Failed(
            "to open a folder or a bucket, `connect` needs the `tiltyard` program, and there is none on PATH. Install "
            "a wheel that `scripts/build-wheel` made or the Debian package, or build the program as "
            "docs/installing.md says. Or connect to the HOST:PORT of a server"
        )
    return program
