"""Writes the small files of samples/, which give the fuzzer each of Lance's and Arrow's encodings to start from.

Run it with the peers' Python, and with python/ and python/tests/ on PYTHONPATH.
"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import pyarrow as pa

from lance13 import Lance13
from random_rows import LEAVES, RandomRows

SAMPLES = Path(__file__).with_name("samples")


def main(scratch: Path) -> None:
    source = RandomRows(5, null_structs=False)
    mixed = source.rows(source.schema(LEAVES[::3], nested=2), range(4))
    for name, writer, compression in [("stream", pa.ipc.new_stream, "zstd"), ("file", pa.ipc.new_file, "lz4")]:
        for options in (pa.ipc.IpcWriteOptions(), pa.ipc.IpcWriteOptions(compression=compression)):
            with writer(SAMPLES / f"{name}-{options.compression}.arrow".lower(), mixed.schema, options=options) as out:
                out.write_table(mixed, max_chunksize=3)

    count = 1100
    split = {"lance-encoding:compression": "zstd", "lance-encoding:bss": "on"}
    tables = {
        "mixed": mixed,
        "numbers": pa.table(
            {
                "packed": pa.array([i % 500 if i % 9 else None for i in range(count)], pa.int16()),
                "runs": [i // 200 for i in range(count)],
                "few": [f"kind {i % 3}" for i in range(count)],
                "constant": ["same"] * count,
                "lists": pa.array([[i % 2] * (i % 3) for i in range(count)], pa.list_(pa.int8())),
            }
        ),
        "split": pa.table(
            [[float(i // 2) for i in range(count)]], pa.schema([pa.field("x", pa.float32(), True, split)])
        ),
        "symbols": pa.table({"text": [f"{'tiltyard' * 24}{i}" for i in range(200)]}),
        "wide": pa.table(
            {"text": ["tiltyard" * 5000, None], "vector": pa.array([[1, None] * 40, None], pa.list_(pa.float32(), 80))}
        ),
    }
    lance13 = Lance13(scratch)
    for name, rows in tables.items():
        for version in ("2.0", "2.1", "2.2"):
            table = scratch / f"{name}-{version}.lance"
            lance13.call("create", table, rows, version=version, stable=False)
            (file,) = (table / "data").iterdir()
            if file.stat().st_size < 16_000:
                shutil.copy(file, SAMPLES / table.name)
    lance13.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
