"""`connect` on a folder or a bucket, and the calls on a whole root."""

from __future__ import annotations

import asyncio
import datetime
import os
import pickle
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import lance
import pyarrow as pa
import pytest
from compare.minio import distant_bucket

import tiltyard
from harness import PATIENCE_S, PEERS, PROGRAM, PROJECT, Server, contents, entries, eventually, ids_in, rows

OWNER = """
import pickle, sys, threading, tiltyard
def start():
    global table
    table = tiltyard.connect(sys.argv[1]).table("t.lance")
thread = threading.Thread(target=start); thread.start(); thread.join()
table.append({"id": [1], "value": [0]})
print(pickle.dumps(table).hex(), flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def program_on_path(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")


def server_pid(table: tiltyard.Table) -> int | None:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"--listen={table._connection.address}".encode() in (process / "cmdline").read_bytes():
                return int(process.name)
        except OSError:
            continue
    return None


@pytest.mark.parametrize("end", [None, signal.SIGKILL])
def test_it_serves_pickled_tables_and_ends_with_its_owner(tmp_path: Path, end: signal.Signals | None) -> None:
    command = [sys.executable, "-c", OWNER, "new folder/é 100%"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        assert owner.stdout
        table = pickle.loads(bytes.fromhex(owner.stdout.readline()))
        table.append(rows([2]))
        assert table.update({"value": 5}, "id = 1").updated == 1
        assert (contents(table), bool(server_pid(table))) == ([(1, 5), (2, 0)], True)
        if end:
            owner.send_signal(end)
    assert end or server_pid(table) is None
    eventually(lambda: server_pid(table) is None)
    with pytest.raises(tiltyard.Failed, match="has ended with process"):
        table.append(rows([3]))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_it_hangs_up_on_another_user(tmp_path: Path) -> None:
    connection = tiltyard.connect(tmp_path)._connection
    script = r"""
import contextlib, os, socket, sys
os.setuid(int(sys.argv[2]))
peer = socket.socket(socket.AF_UNIX); peer.connect("\0" + sys.argv[1])
with contextlib.suppress(ConnectionError):
    peer.send(bytes(8))
    print(peer.recv(100).hex(), end="")
"""
    for name in (connection.address.removeprefix("unix-abstract:"), str(connection.commit_socket)):
        answers = [subprocess.check_output([sys.executable, "-c", script, name, user]) for user in ("0", "65534")]
        assert [bool(answer) for answer in answers] == [True, False]


def test_one_server_serves_a_folder_and_is_started_again_if_it_dies(tmp_path: Path) -> None:
    table = tiltyard.connect(tmp_path, timeout=PATIENCE_S).table("t.lance")
    assert tiltyard.connect(f"file://{tmp_path}/")._connection.address == table._connection.address
    table.append(rows([1]))
    pid = server_pid(table)
    assert pid
    os.kill(pid, signal.SIGKILL)
    table.append(rows([2]))
    assert ids_in(table) == [1, 2] and server_pid(table) not in (None, pid)


def test_what_keeps_it_from_starting_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for target in ["", "localhost", "10.0.0.1", "host:port", "http://host:7447", "gs://bucket"]:
        with pytest.raises(ValueError, match="give a folder"):
            tiltyard.connect(target)
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(tiltyard.Failed, match="there is none on PATH"):
        tiltyard.connect("tables")
    (tmp_path / "tiltyard").write_text("#!/bin/sh\necho 'unknown option' >&2\n")
    (tmp_path / "tiltyard").chmod(0o700)
    with pytest.raises(tiltyard.Failed, match="did not start: unknown option"):
        tiltyard.connect("tables")


def test_tables_are_made_listed_and_dropped(server: Server, root: Path) -> None:
    client, schema = tiltyard.connect(server.address), rows([]).schema
    for folder in ("empty", "unfinished.lance/_versions", "_hidden/x.lance/_versions"):
        (root / folder).mkdir(parents=True)
    assert client.tables() == []
    kinds = pa.schema([("kind", pa.dictionary(pa.int8(), pa.string()))])
    made = [client.create_table("team/b.lance", schema, stable_row_ids=True), client.create_table("a.lance", kinds)]
    assert [table.dataset().schema for table in made] == [schema, kinds]
    assert [table.snapshot().stable_row_ids for table in made] == [True, False]
    assert all(table.snapshot().manifest.config["tiltyard.upkeep"] == "on" for table in made)
    with pytest.raises(tiltyard.Conflict, match="exists already"):
        client.create_table("a.lance", schema)
    assert client.create_table("a.lance", schema, exist_ok=True).snapshot().version == 1
    lance.write_dataset(rows([1]), root / "stock")
    assert client.tables() == ["a.lance", "stock", "team/b.lance"]
    client.drop_table("a.lance")
    assert client.tables() == ["stock", "team/b.lance"]


def test_a_tag_opens_its_version_and_entries_have_their_time(table: tiltyard.Table) -> None:
    table.dataset().tags.create("first", 1)
    began = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(milliseconds=1)
    table.delete("id > 0", key="purge")
    assert (table.dataset("first").count_rows(), table.dataset().count_rows()) == (10, 1)
    entry = entries(table)[1]
    assert entry.committed_at and began <= entry.committed_at <= datetime.datetime.now(datetime.timezone.utc)
    assert table.find(key="purge") == entry


def test_row_writes_from_asyncio(serve: Callable[..., Server]) -> None:
    table = tiltyard.connect(serve().address, timeout=PATIENCE_S).table("t.lance")

    async def write() -> list[tiltyard.Receipt]:
        await table.append_async(rows([0]), key="first")
        with table.lease(pause_writes_for=PATIENCE_S):
            calls = asyncio.gather(*(table.upsert_async(rows([id], 1), "id") for id in range(50)))
            await asyncio.sleep(0.05)  # It would never return if a call held the loop up.
            assert not calls.done()
        return [*await calls, await table.delete_keys_async({"id": [3]})]

    receipts = asyncio.run(write())
    assert [sum(getattr(one, name) for one in receipts) for name in ("inserted", "updated", "deleted")] == [49, 1, 1]
    assert contents(table) == [(id, 1) for id in range(50) if id != 3]


def test_a_tables_life_on_s3_with_no_secret_on_a_command_line(tmp_path: Path) -> None:
    with distant_bucket(tmp_path / "minio", PEERS, PROJECT / "benchmarks/peers/delay_proxy.mjs") as bucket:
        script = """
import sys, tiltyard
from harness import rows, contents, coverage_of
from test_private_server import server_pid
client = tiltyard.connect(sys.argv[1], storage_options=eval(input()))
table = client.table("team/t.lance")
for first in (0, 5):
    table.append(rows(range(first, first + 5)))
table.create_index("id", "BTREE")
table.update({"value": 1}, "id < 2")
table.optimize()
print(client.tables(), coverage_of(table.dataset()), contents(table)[1:3])
print(open(f"/proc/{server_pid(table)}/cmdline").read())
"""
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", script, f"{bucket.uri}/tables"]
        output = subprocess.check_output(command, input=repr(bucket.settings), text=True, env=environment)
    assert output.startswith("['team/t.lance'] {'id_idx': 10} [(1, 1), (2, 0)]\n")
    assert "--listen" in output and bucket.settings["aws_secret_access_key"] not in output
    assert not [path for path in (tmp_path / "minio/bench").rglob("*") if re.search(r"_views/.*\.lance", str(path))]
