"""The archives of each release, and a server of today to try them on."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Server

os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "*"}

FOLDER = Path(__file__).parent / "releases"
RELEASES = sorted(folder.name for folder in FOLDER.iterdir())
assert RELEASES, "pytest would skip every test"


def unpack(release: str, archive: str, into: Path) -> Path:
    shutil.unpack_archive(FOLDER / release / archive, into, filter="data")
    return into


@contextmanager
def serving(root: Path) -> Iterator[Server]:
    root.mkdir(exist_ok=True)
    server = Server(root, root.with_name("server.log"))
    try:
        yield server
    finally:
        status = server.stop()
    assert status == 0, server.log.read_text()
