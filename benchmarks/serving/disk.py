"""Commits beside another program's dirty pages, and on filesystems that the fault shim fakes.

Prints Markdown rows. It needs `libfault_shim.so` beside the program, and 1 GiB under $TMPDIR.
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import lance
import pyarrow as pa

TILTYARD = Path(os.environ.get("TILTYARD", "build/bin/tiltyard")).resolve()
RUNS = 3
NAMES = 50_000
FILESYSTEMS = {"ext4": 0xEF53, "overlayfs": 0x794C7630, "FUSE or NFS": 0x65735546}


def new_table(folder: Path) -> Path:
    table = Path(tempfile.mkdtemp(dir=folder)) / "t.lance"
    rows = pa.table({"id": [1], "value": [0]})
    lance.write_dataset(rows, table, data_storage_version="2.0", enable_v2_manifest_paths=True)
    return table


def append_ms(table: Path, files: int, env: dict[str, str] | None = None) -> float:
    """The time of one `tiltyard append` of so many new files."""
    source = next((table / "data").iterdir())
    copies = [shutil.copy(source, table / "data" / f"{os.urandom(8).hex()}.lance") for _ in range(files)]
    began = time.perf_counter()
    subprocess.run([TILTYARD, "append", table, *copies], env=env, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - began)


def append_beside_dirty_pages_ms(folder: Path, files: int) -> float:
    table = new_table(folder)
    append_ms(table, 1)
    with tempfile.TemporaryFile(dir=folder) as other:
        for _ in range(1024):
            other.write(bytes(1 << 20))
        return append_ms(table, files)


def rate_of_64_writers(folder: Path) -> float:
    table = Path(tempfile.mkdtemp(dir=folder)) / "t.lance"
    command = [str(TILTYARD), "bench", "--json", "--workload=append", "--writers=64", "--seconds=2", str(table)]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    shutil.rmtree(table)
    return float(report["window_ok_per_s"])


def measure_dirty_pages(folder: Path) -> None:
    four, eight = (
        statistics.median(append_beside_dirty_pages_ms(folder, files) for _ in range(RUNS)) for files in (4, 8)
    )
    print(f"| A commit of 8 files, beside 1 GiB unsynced | {eight:.0f} ms | of 4 files: {four:.0f} ms |")
    os.sync()
    quiet = rate_of_64_writers(folder)
    with tempfile.TemporaryFile(dir=folder) as other:
        for _ in range(1024):
            other.write(bytes(1 << 20))
        beside = rate_of_64_writers(folder)
    print(f"| `append`, 64 writers, beside 1 GiB unsynced | {beside:,.0f}/s | on a quiet disk: {quiet:,.0f}/s |")


def measure_many_names(folder: Path) -> None:
    table = new_table(folder)
    # These sort after the real manifests, as older versions do, and are never read.
    filler = folder / "filler"
    filler.touch()
    for i in range(NAMES):
        (table / "_versions" / f"9{i:019}.filler").hardlink_to(filler)
    append_ms(table, 1)
    times = {}
    for name, magic in FILESYSTEMS.items():
        shim = {"LD_PRELOAD": str(TILTYARD.parent / "libfault_shim.so"), "FAKE_FILESYSTEM": str(magic)}
        times[name] = statistics.median(version_ms(table, {**os.environ, **shim}) for _ in range(RUNS))
    usual = times.pop("ext4")
    for name, taken in times.items():
        print(f"| A version among {NAMES:,} names, taken for {name} | {taken:.1f} ms | ext4: {usual:.1f} ms |")


def version_ms(table: Path, env: dict[str, str]) -> float:
    """The time from the link of a new manifest to its receipt, in which `_versions/` is listed."""
    source = next((table / "data").iterdir())
    copy = shutil.copy(source, table / "data" / f"{os.urandom(8).hex()}.lance")
    command = [str(TILTYARD), "append", "--json", str(table), str(copy)]
    linked = answered = 0.0
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        for line in run.stdout or []:
            if line.startswith("shim: link") and line.endswith(".manifest\n"):
                linked = time.perf_counter()
            elif line.startswith("{"):
                answered = time.perf_counter()
    if run.returncode != 0 or not 0 < linked < answered:
        raise RuntimeError(f"{command} did not commit")
    return 1000 * (answered - linked)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure_dirty_pages(Path(folder))
        measure_many_names(Path(folder))


if __name__ == "__main__":
    main()
