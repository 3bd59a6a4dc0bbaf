"""Real Ray on this machine alone, with workers that are killed in mid-task."""

from __future__ import annotations

import os
import select
import signal
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

# The first keeps Ray to loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import ray

import tiltyard
from harness import PROGRAM, Server, assert_sound, contents, entries, ids_in, rows
from tiltyard.ray import TableSink


@pytest.fixture(scope="module", autouse=True)
def cluster() -> Iterator[None]:
    # The path of Ray's sockets has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.create_server(("127.0.0.1", 0)) as proxy:
        # Without this file, Ray asks the clouds' metadata addresses which of them it runs in. Should it ask
        # anyone anyway, the request ends at our proxy.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        os.environ |= {"HOME": folder, "http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
        os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        ray.init(
            "local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20, _temp_dir=folder
        )
        yield
        ray.shutdown()
        assert not select.select([proxy], [], [], 0)[0], proxy.accept()[0].recv(200)


def die_once(marker: Path) -> None:
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


class DyingSink(TableSink):
    markers = Path()

    def write(self, blocks: Iterable[Any], ctx: Any) -> Any:
        written = super().write(blocks, ctx)
        if ctx.task_idx == 1:
            die_once(self.markers / "sink")
        return written


def test_tasks_that_die_after_a_commit_add_nothing_twice(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(PROGRAM.parent))
    table = tiltyard.connect(tmp_path / "tables").table("t.lance")

    def work(part: int) -> bool:
        appended = table.append(rows([part]), key=f"{part}/append")
        if part % 2:
            die_once(tmp_path / f"{part}.append")
        table.update({"value": "value + 1"}, f"id = {part}", key=f"{part}/update")
        if part == 1:
            die_once(tmp_path / f"{part}.update")
        return appended.duplicate

    task = ray.remote(max_retries=3)(work)
    assert ray.get([task.remote(part) for part in range(4)]) == [False, True, False, True]
    assert contents(table) == [(part, 1) for part in range(4)]
    assert_sound(table)


def test_a_conflict_in_a_task_keeps_its_fields(table: tiltyard.Table) -> None:
    table.append(rows([10]))
    with pytest.raises(tiltyard.Conflict) as refusal:
        ray.get(ray.remote(lambda: table.commit([], 1, expect_version=1)).remote())
    assert (refusal.value.version, refusal.value.expected_version, len(refusal.value.uuid)) == (2, 1, 36)


def test_the_sink_commits_each_row_once_or_none(server: Server, tmp_path: Path) -> None:
    table = server.table(send_rows=True)

    def write(ids: range, sink: TableSink) -> tiltyard.Receipt:
        ray.data.from_arrow([rows(ids[at : at + 25]) for at in range(0, len(ids), 25)]).write_datasink(sink)
        assert sink.receipt
        return sink.receipt

    dying = DyingSink(table, key="job", min_rows_per_file=1)
    dying.markers = tmp_path
    first = write(range(100), dying)
    assert (tmp_path / "sink").exists() and (first.inserted, len(first.new_fragment_ids)) == (100, 4)
    assert write(range(100), TableSink(table, key="job")).duplicate
    assert write(range(100, 150), TableSink(table, min_rows_per_file=1)).inserted == 50

    misfit = ray.data.from_arrow([rows([200]), rows([2**40]).set_column(1, "value", [["text"]])])
    with pytest.raises(Exception, match='column "value"'):
        misfit.write_datasink(TableSink(table, min_rows_per_file=1))
    assert ids_in(table) == list(range(150))
    assert [entry.operation for entry in entries(table)] == ["Overwrite", "Append"]
    assert_sound(table)
