from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import tiltyard
from harness import PROJECT, Server, rows
from lance13 import Lance13

os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "*", "PYTHONPATH": str(PROJECT / "python")}


@pytest.fixture
def root(tmp_path: Path) -> Path:
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def exact_memory(monkeypatch: pytest.MonkeyPatch) -> None:
    """Makes servers give freed pages back at once.

    jemalloc otherwise keeps them for each thread, so a peak would depend on which threads happen to do the work.
    """
    monkeypatch.setenv("MALLOC_CONF", "dirty_decay_ms:0")


@pytest.fixture
def serve(tmp_path: Path, root: Path) -> Iterator[Callable[..., Server]]:
    """Starts servers. One that the test leaves running must stop cleanly."""
    servers: list[Server] = []

    def start(*options: str | Path, root: Path | str = root, limit: str | None = None) -> Server:
        servers.append(Server(root, tmp_path / f"server-{len(servers)}.log", *options, limit=limit))
        return servers[-1]

    yield start
    statuses = [server.stop() for server in servers if server.process.returncode is None]
    assert not any(statuses), [server.log.read_text() for server in servers]


@pytest.fixture
def server(serve: Callable[..., Server]) -> Server:
    return serve()


@pytest.fixture
def table(server: Server) -> tiltyard.Table:
    """At version 1, with the ids 0 to 9 in one fragment."""
    table = server.table()
    table.append(rows(range(10)))
    return table


@pytest.fixture(scope="session")
def lance13(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lance13]:
    peer = Lance13(tmp_path_factory.mktemp("lance13"))
    yield peer
    peer.close()
