"""Where a table may be created, dropping one, and repairing one that is being served."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import grpc
import lance
import pytest
from compare.minio import distant_bucket

import tiltyard
from harness import METRICS, PEERS, PROGRAM, PROJECT, Server, assert_sound, ids_in, one_attempt, rows, staged_append
from tiltyard._channels import CallError
from tiltyard._connection import Connection

Tables = tuple[tiltyard.Client, Callable[[str], None]]
CREATE = lance.LanceOperation.Overwrite(rows([]).schema, [])


@pytest.fixture(params=["disk", "s3"])
def tables(request: pytest.FixtureRequest, serve: Callable[..., Server], tmp_path: Path) -> Iterator[Tables]:
    """A client, and a way for pylance to make a table under the server's root."""

    def maker(root: object, **options: Any) -> Callable[[str], None]:
        return lambda name: lance.write_dataset(rows([0]), f"{root}/{name}", **options)

    if request.param == "disk":
        server = serve()
        yield server.client(), maker(server.root)
        return
    with distant_bucket(tmp_path / "minio", PEERS, PROJECT / "benchmarks/peers/delay_proxy.mjs") as bucket:
        options = [f"--storage-option={key}={value}" for key, value in bucket.settings.items()]
        server = serve(*options, root=f"{bucket.uri}/tables")
        yield server.client(storage_options=bucket.settings), maker(server.root, storage_options=bucket.settings)
        assert server.stop() == 0


def test_no_table_is_created_inside_or_around_another(tables: Tables) -> None:
    client, make = tables
    make("team/a/t.lance")
    refusals = {
        "team/a/t.lance/data": "inside the table team/a/t.lance",
        "team/a/t.lance/data/deep/inner.lance": "inside the table team/a/t.lance",
        "team/a/t.lance/tree/branch": "inside the table team/a/t.lance",
        "team/a": "around the table team/a/t.lance",
        "team": "around the table team/a/t.lance",
    }
    for name, message in refusals.items():
        with pytest.raises(tiltyard.Invalid, match=message):
            client.table(name).append(rows([1]))
        with pytest.raises(tiltyard.Invalid, match=message):
            client.table(name).commit(CREATE, 0)
    for name in ("team/a/t", "team/a/t.lance2", "team/b/t.lance", "tea"):
        assert client.table(name).append(rows([1])).version == 1


def test_a_table_that_lies_inside_another_already_is_served_and_not_dropped_with_it(tables: Tables) -> None:
    client, make = tables
    make("t.lance")
    for inner in ("data/inner", "tree/oak"):
        make(f"t.lance/{inner}")
        assert client.table(f"t.lance/{inner}").append(rows([1])).version == 2
        with pytest.raises(tiltyard.Invalid, match=f"holds the table {inner}"):
            client.drop_table("t.lance")
        client.drop_table(f"t.lance/{inner}")
    assert ids_in(client.table("t.lance")) == [0]
    client.drop_table("t.lance")
    assert client.table("t.lance").snapshot().version == 0


def test_a_root_that_is_a_table_takes_no_other(server: Server, root: Path) -> None:
    lance.write_dataset(rows([0]), root)
    with pytest.raises(tiltyard.Invalid, match="the server's root"):
        server.table("data/t.lance").commit(CREATE, 0)


def test_of_two_nested_tables_that_are_created_together_one_is_refused(server: Server) -> None:
    def create(name: str) -> bool:
        try:
            return server.table(name).commit(CREATE, 0).version == 1
        except tiltyard.Invalid:
            return False

    with ThreadPoolExecutor(2) as pool:
        for outer in (f"t{number}" for number in range(20)):
            assert sorted(pool.map(create, [outer, f"{outer}/data/inner"])) == [False, True]


def test_a_dropped_table_is_gone_with_its_keys_and_its_followers(tables: Tables) -> None:
    client, _ = tables
    table = client.table("t.lance")
    table.append(rows([0]), key="first")
    table.take_over()
    staged, read = staged_append(table, [1]).operation, table.snapshot()
    feed = table.feed(1, follow=True)
    next(feed)

    client.drop_table("t.lance")
    assert table.snapshot().version == 0
    with pytest.raises(tiltyard.Invalid, match="no table"):
        client.drop_table("t.lance")
    for row in (5, 6, 7):
        assert table.append(rows([row]), key="first" if row == 5 else None).offset == row - 5
    with pytest.raises(tiltyard.Conflict, match="another table"):
        table.commit(staged, read)
    with pytest.raises(tiltyard.Failed, match="FAILED_PRECONDITION"):
        next(feed)
    assert ids_in(table) == [5, 6, 7]


def test_a_drop_frees_the_handle_and_needs_no_table_that_opens(serve: Callable[..., Server], root: Path) -> None:
    server = serve(METRICS)
    server.table().append(rows([0]))
    lance.write_dataset(rows([0]), root / "torn.lance")
    next((root / "torn.lance/_versions").glob("*.manifest")).write_bytes(b"")
    for name in ("t.lance", "torn.lance"):
        server.client().drop_table(name)
    assert (list(root.iterdir()), server.metrics()["tiltyard_open_tables"]) == ([], 0)


def test_a_drop_whose_reply_is_lost_spares_the_next_table(server: Server, table: tiltyard.Table, root: Path) -> None:
    real = Connection._call

    def lose_the_reply(*arguments: Any, **options: Any) -> None:
        real(*arguments, **options)
        lance.write_dataset(rows([42]), root / "t.lance")
        raise CallError(grpc.StatusCode.UNAVAILABLE, "the connection was reset")

    with mock.patch.object(Connection, "_call", lose_the_reply), pytest.raises(tiltyard.UnknownOutcome):
        server.client().drop_table("t.lance")
    assert ids_in(table) == [42]


def test_a_server_that_runs_through_a_repair_commits_again_and_repeats_no_key(server: Server, root: Path) -> None:
    table = server.table()
    for row in range(3):
        receipt = table.append(rows([row]), key=f"job-{row}")
        assert server.stop() == 0  # Which archives it.
        server.start()
        if row == 1:
            uuid = receipt.uuid.encode()
    table.dataset().cleanup_old_versions(timedelta(0))
    (segment,) = [path for path in (root / "t.lance/_tiltyard/log").iterdir() if uuid in path.read_bytes()]
    segment.write_bytes(segment.read_bytes().replace(uuid, bytes([uuid[0] ^ 1]) + uuid[1:]))

    with one_attempt():
        with pytest.raises(tiltyard.Failed, match=f"{segment.name}.*`tiltyard repair`"):
            table.append(rows([3]))
        subprocess.run([PROGRAM, "repair", "--apply", root / "t.lance"], check=True, capture_output=True)
        assert table.append(rows([3])).offset == 3
    assert table.append(rows([0]), key="job-0").duplicate
    with pytest.raises(tiltyard.UnknownOutcome, match="repair"):
        table.append(rows([1]), key="job-1")
    assert ids_in(table) == [0, 1, 2, 3]
    assert tiltyard.LogGap(range(1, 2)) in list(table.feed())
    assert_sound(table)
