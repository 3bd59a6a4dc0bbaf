"""What the disk allows: loops that do the I/O that the format calls for, and nothing else."""

import ctypes
import os
import shutil
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from .samples import Run

FRAGMENT_BYTES = 95
SMALL_FILE_BYTES = 512
RESERVE_BYTES = 2 << 30

libc = ctypes.CDLL(None, use_errno=True)


def check_room(folder: Path, wanted_bytes: int = 0) -> None:
    if shutil.disk_usage(folder).free < RESERVE_BYTES + wanted_bytes:
        raise RuntimeError(f"{folder}: the disk is too full to go on")


def sync_disk(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if libc.syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), "cannot sync", str(folder))
    finally:
        os.close(descriptor)


class Folder:
    """Names are plain strings under an open folder, so that Python adds next to nothing."""

    BLOCK = memoryview(os.urandom(1 << 20))

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self.descriptor = os.open(path, os.O_RDONLY)

    def __del__(self) -> None:
        os.close(self.descriptor)

    def write(self, name: str, size: int, *, sync: bool = False) -> None:
        file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=self.descriptor)
        while size > 0:
            size -= os.write(file, self.BLOCK[:size])
        if sync:
            os.fsync(file)
        os.close(file)

    def publish(self, name: str, size: int) -> None:
        self.write("temporary", size, sync=True)
        os.link("temporary", name, src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)
        os.unlink("temporary", dir_fd=self.descriptor)
        os.fsync(self.descriptor)


@dataclass(frozen=True)
class Versions:
    """The versions that a load needs at best, when each holds all that is in flight."""

    transactions: int
    new_fragments: int
    new_files: int = 0

    def measure(self, folder: Path, seconds: float) -> Run:
        manifests, records, files = (Folder(folder / name) for name in ("versions", "transactions", "files"))
        published = 0
        begun = time.perf_counter()
        while time.perf_counter() - begun < seconds:
            published += 1
            size = FRAGMENT_BYTES * (1 + published * self.new_fragments)
            check_room(folder, size)
            for index in range(self.new_files):
                files.write(f"{published}-{index}", SMALL_FILE_BYTES)
            if self.new_files:
                sync_disk(folder)
            records.write(str(published), FRAGMENT_BYTES * self.transactions)
            manifests.publish(str(published), size)
        return {"rate": published * self.transactions / (time.perf_counter() - begun)}


def write_and_sync(folder: Path, size: int, seconds: float) -> Run:
    """The time that one new file of that size takes."""
    files = Folder(folder)
    times: list[float] = []
    while sum(times) < seconds:
        check_room(folder, size)
        begun = time.perf_counter()
        files.write(str(len(times)), size, sync=True)
        times.append(time.perf_counter() - begun)
    return {"p50_ms": 1000 * statistics.median(times)}
