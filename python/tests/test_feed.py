"""A feed is never silently empty, and never runs on into another table's log."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
import lance
import pytest

import tiltyard
from harness import PATIENCE_S, Server, ids_in, raw_method, rows
from tiltyard.service_pb2 import FeedEvent, FeedRequest


def next_offset(feed: Iterator[tiltyard.FeedEvent]) -> int:
    entry = next(feed)
    assert isinstance(entry, tiltyard.LogEntry)
    return entry.offset


@pytest.mark.parametrize("follow", [False, True])
def test_a_misspelt_table_is_an_error(server: Server, table: tiltyard.Table, follow: bool) -> None:
    misspelt = server.table("tt.lance")
    with pytest.raises(tiltyard.Invalid, match=r"tt\.lance: there is no table"):
        next(misspelt.feed(follow=follow))
    # A job may ask this before its first append creates the table.
    assert misspelt.find(key="job") is None


@pytest.mark.parametrize("follow", [False, True])
def test_an_offset_past_the_end_of_a_table_that_was_made_again(table: tiltyard.Table, root: Path, follow: bool) -> None:
    saved = table.append(rows([10])).offset + 1
    assert list(table.feed(saved)) == []
    (root / "t.lance").rename(root / "old.lance")
    table.append(rows([0]))
    with pytest.raises(tiltyard.Invalid, match="offset 2 is past the end of the log, which is at 1"):
        next(table.feed(saved, follow=follow))


def test_a_follower_is_told_when_its_table_is_replaced(server: Server, table: tiltyard.Table, root: Path) -> None:
    other = server.table("other.lance")
    for row in range(3):
        other.append(rows([row]))
    feed = table.feed(follow=True)
    assert next_offset(feed) == 0
    (root / "t.lance").rename(root / "old.lance")
    (root / "other.lance").rename(root / "t.lance")
    with pytest.raises(tiltyard.Failed, match=r"t\.lance: .*replaced"):
        next(feed)
    assert ids_in(table) == [0, 1, 2]


@pytest.mark.parametrize("restored", [False, True])
def test_a_follower_resumes_only_in_the_log_that_it_was_reading(
    server: Server, table: tiltyard.Table, root: Path, restored: bool
) -> None:
    def restart(*, then_restore: bool = False) -> None:
        assert server.stop() == 0
        if then_restore:
            shutil.rmtree(root / "t.lance")
            (root / "backup").rename(root / "t.lance")
        else:
            shutil.copytree(root / "t.lance", root / "backup", dirs_exist_ok=True)
        server.start()

    restart()
    table.append(rows([10]))
    feed = table.feed(1, follow=True)
    assert next_offset(feed) == 1
    restart(then_restore=restored)
    table.append(rows([11]))
    table.append(rows([12]))
    if restored:
        with pytest.raises(tiltyard.Failed, match="restored from a backup"):
            next(feed)
    else:
        assert [next_offset(feed), next_offset(feed)] == [2, 3]


def test_followers_share_one_reader_and_have_no_threads(server: Server, table: tiltyard.Table) -> None:
    followers, commits, padding = 200, 5, 10_000
    threads = server.counter("status", "Threads")
    with grpc.insecure_channel(server.address) as channel:
        request = FeedRequest(table="t.lance", from_offset=1, follow=True).SerializeToString()
        feeds = [raw_method(channel, "ReadFeed", "unary_stream")(request, PATIENCE_S) for _ in range(followers)]
        assert {FeedEvent.FromString(next(feed)).next_offset for feed in feeds} == {1}
        assert server.counter("status", "Threads") - threads < 20

        for offset in range(1, commits + 2):
            # Until the first commit some may not yet have joined the others.
            if offset == 2:
                read = server.counter("io", "rchar")
            table.commit(tiltyard.Staged([], 1, properties={"padding": "p" * padding}))
            assert {FeedEvent.FromString(next(feed)).entry.offset for feed in feeds} == {offset}
        # Each follower that read for itself would add one copy at least.
        assert 1 <= (server.counter("io", "rchar") - read) / padding / commits < followers / 4


def test_a_follower_sees_other_processes(serve: Callable[..., Server], table: tiltyard.Table) -> None:
    feed = table.feed(follow=True)
    assert next_offset(feed) == 0
    serve().table().append(rows([10]))
    assert next_offset(feed) == 1
    lance.write_dataset(rows([11]), table.snapshot().uri, mode="append")
    assert next(feed) == tiltyard.ForeignVersions(range(3, 4))
