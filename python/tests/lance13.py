"""Lance 13, which runs in a Node process."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa

from harness import PROJECT


def save(rows: pa.Table, path: Path) -> Path:
    with pa.ipc.new_file(path, rows.schema) as file:
        file.write_table(rows)
    return path


class Lance13:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "rows.arrow"
        worker = PROJECT / "tests/interop/support/lance13_worker.mjs"
        self._process = subprocess.Popen(["node", worker], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self) -> None:
        self._process.communicate()

    def call(self, command: str, table: Path, rows: pa.Table | None = None, **options: Any) -> Any:
        """Runs one of the worker's commands."""
        if rows is not None:
            save(rows, self._file)
        assert self._process.stdin and self._process.stdout
        request = {"command": command, "table": str(table), "file": str(self._file), **options}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def scan(self, table: Path, where: str | None = None, columns: list[str] | None = None) -> list[pa.Table]:
        return _load(self.call("scan", table, where=where, columns=columns)["files"])

    def plan(self, table: Path, where: str) -> str:
        return str(self.call("scan", table, where=where)["plan"])

    def search(self, table: Path, **query: Any) -> list[pa.Table]:
        """`query` has a `limit`, and a `text` or a `vector`."""
        return _load(self.call("search", table, **query))

    def take(self, table: Path, offsets: list[int]) -> list[pa.Table]:
        return _load(self.call("take", table, offsets=offsets))


def _load(files: list[str]) -> list[pa.Table]:
    return [pa.ipc.open_file(Path(file).read_bytes()).read_all() for file in files]
