"""A handle to one table."""

from __future__ import annotations

import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tiltyard import service_pb2
from tiltyard._connection import Connection
from tiltyard._history import FeedEvent, LogEntry, Snapshot, entry_of, event_of, snapshot_of
from tiltyard._leases import Lease, milliseconds
from tiltyard._outcomes import Error, Invalid, Receipt, RetryableConflict, UnknownOutcome, Unsupported
from tiltyard._retry import attempts
from tiltyard._row_writes import RowWriter
from tiltyard._staged import Staged, put_staged
from tiltyard._upkeep import UpkeepReport, report_of
from tiltyard.service_pb2 import RowWrite

if TYPE_CHECKING:
    import lance
    import pyarrow as pa

    from tiltyard._staging import Stager


class Table:
    """Made by `Client.table`.

    Every call that writes takes a `key`. A key commits at most once to a table: each later call
    with it gets the first receipt and changes nothing, whatever it brings.
    """

    def __init__(
        self,
        connection: Connection,
        name: str,
        uri: str | None,
        storage_options: Mapping[str, str],
        send_rows: bool = False,
    ) -> None:
        self.name = name
        self._connection = connection
        self._uri = uri
        self._storage_options = storage_options
        self._row_writer = RowWriter(connection, name) if send_rows else None

    # These five send rows, or else write the files too, and do so again after a retryable conflict.

    def append(
        self, data: Any, *, key: str | None = None, on: str | Sequence[str] | None = None, stable_row_ids: bool = False
    ) -> Receipt:
        """Adds rows, creating the table if there is none.

        On a table that also takes upserts, name their key columns in `on`. Otherwise every upsert
        that is under way has to be staged again, since these rows might hold one of its keys.
        """
        return self._write(
            RowWrite.INSERT, data, on, key, stable_row_ids, lambda stager, rows: stager.append(rows, on, stable_row_ids)
        )

    def delete(self, where: str, *, key: str | None = None) -> Receipt:
        """Deletes the rows that match an SQL filter. Rows that are appended meanwhile stay."""
        return self._stage_and_commit(lambda stager: stager.delete(where), key)

    def upsert(
        self, data: Any, on: str | Sequence[str], *, key: str | None = None, stable_row_ids: bool = False
    ) -> Receipt:
        """Replaces the rows that have the same values in `on` and adds the rest, creating the table if need be."""
        return self._write(
            RowWrite.UPSERT, data, on, key, stable_row_ids, lambda stager, rows: stager.upsert(rows, on, stable_row_ids)
        )

    def delete_keys(self, keys: Any, *, key: str | None = None) -> Receipt:
        """Deletes the rows that have one of the keys, given as columns: `{"id": [1, 2]}`."""
        return self._write(RowWrite.DELETE_KEYS, keys, None, key, False, lambda stager, rows: stager.delete_keys(rows))

    def compact(self, *, key: str | None = None, **options: Any) -> Receipt | None:
        """Merges small fragments, by Lance's `CompactionOptions`. None if there was nothing to do."""

        def stage(stager: Stager) -> Staged:
            if staged := stager.compact(options):
                return staged
            raise _NothingToDo

        with suppress(_NothingToDo), ExitStack() as held:
            # Else upkeep's merges might win each time. A server that is too old for leases makes none.
            with suppress(Invalid):
                held.enter_context(self.lease(hold_fragments=True))
            return self._stage_and_commit(stage, key)
        # There may be nothing to do because an earlier call with this key did it. If so, return its
        # receipt.
        with suppress(UnknownOutcome):
            if key and (first := self.find(key=key)):
                return Receipt(first.uuid, first.version, first.offset, first.epoch, duplicate=True)
        return None

    # These take what has been staged: a `Staged`, or anything that can be its `work`.

    def commit(
        self,
        work: Any,
        read_version: int | Snapshot | None = None,
        *,
        key: str | None = None,
        expect_version: int | None = None,
        lease: Lease | None = None,
    ) -> Receipt:
        """Commits staged work. With `expect_version`, only as the first transaction after exactly that version.

        With a `lease` that pauses writes, it goes ahead of those that wait.
        """
        return self.commit_atomic([work], read_version, key=key, expect_version=expect_version, lease=lease)

    def commit_atomic(
        self,
        works: Iterable[Any],
        read_version: int | Snapshot | None = None,
        *,
        key: str | None = None,
        expect_version: int | None = None,
        lease: Lease | None = None,
    ) -> Receipt:
        """Commits appends, deletes and updates in one version, or none of them."""
        request = self._request(works, read_version, key, expect_version)
        request.lease = lease.id if lease else ""
        return self._connection.submit("Commit", request)

    def commit_all(
        self, works: Iterable[Any], read_version: int | Snapshot | None = None, *, key: str | None = None
    ) -> list[Receipt | Error]:
        """Commits each work on its own, in order. Each has its own result, and the key `f"{key}/{position}"`."""
        return self._connection.submit_all(
            [self._request([work], read_version, key and f"{key}/{at}") for at, work in enumerate(works)]
        )

    def reserve_fragments(self, count: int, *, key: str | None = None) -> range:
        """Takes fragment ids, for a rewrite that must know them before it commits."""
        request = service_pb2.ReserveRequest(table=self.name, count=count, key=_key_or_random(key))
        return self._connection.submit("ReserveFragments", request).reserved

    def take_over(self) -> int:
        """Has this server start the next epoch, which it returns. Servers that took an earlier one are fenced."""
        return int(self._connection.ask("TakeOver", service_pb2.TakeOverRequest(table=self.name)).epoch)

    # Upkeep.

    def update_config(self, entries: Mapping[str, str | None], *, key: str | None = None) -> Receipt:
        """Sets entries of the table's config, such as the settings of upkeep. None removes one."""
        head = self.snapshot()
        request = service_pb2.CommitRequest(table=self.name, key=_key_or_random(key))
        transaction = request.transactions.add(read_fingerprint=head.fingerprint).transaction
        transaction.read_version = head.version
        transaction.update_config.SetInParent()
        for name, value in entries.items():
            transaction.update_config.config_updates.update_entries.add(key=name, value=value)
        return self._connection.submit("Commit", request)

    def upkeep(self) -> UpkeepReport:
        """Does all upkeep that is due. A server that commits to the table also does so by itself."""
        return report_of(self._connection.ask("RunUpkeep", service_pb2.UpkeepRequest(table=self.name)))

    def lease(
        self,
        version: int | None = None,
        *,
        seconds: float = 300,
        hold_fragments: bool = False,
        pause_writes_for: float = 0,
    ) -> Lease:
        """Keeps the latest version, or an earlier one, from upkeep. It raises `Invalid` if that has expired.

        If this process dies, the lease ends within `seconds`. `hold_fragments` also keeps the version's
        fragments from being merged. `pause_writes_for` does too, and makes the server's other commits to the
        table wait for at most that many seconds.
        """
        request = service_pb2.TakeLeaseRequest(
            table=self.name,
            version=version,
            duration_ms=milliseconds(seconds),
            holds_fragments=hold_fragments,
            pauses_writes_ms=milliseconds(pause_writes_for),
        )
        reply = self._connection.ask("TakeLease", request)
        snapshot = snapshot_of(reply.snapshot, self._uri or reply.snapshot.location)
        return Lease(self._connection, self.name, reply.id, seconds, snapshot)

    # These only read.

    def snapshot(self, version: int | None = None, *, fragments: bool = False) -> Snapshot:
        """The latest version, or an earlier one."""
        request = service_pb2.SnapshotRequest(table=self.name, version=version, with_fragments=fragments)
        reply = self._connection.ask("GetSnapshot", request)
        return snapshot_of(reply, self._uri or reply.location)

    def dataset(self, version: int | None = None) -> lance.LanceDataset:
        """pylance's handle to the latest version or an earlier one, to read or to stage on.

        Through `connect`, that version is leased for as long as the handle lives.
        """
        from tiltyard._staging import Stager

        if not self._row_writer:
            return self._stager(version).open()
        try:
            lease = self.lease(version)
        except Error:
            # The server may be too old for leases, or have no room for one.
            if self.snapshot().manifest.config.get("tiltyard.upkeep", "").strip().lower() == "on":
                raise
            return self._stager(version).open()
        dataset = Stager(lease.snapshot, self._storage_options).open()
        weakref.finalize(dataset, _keep_until_now, lease)
        return dataset

    def find(self, *, key: str | None = None, uuid: str | None = None) -> LogEntry | None:
        """The entry of a key or a uuid, or None if it has not committed. One that is in flight may yet do so."""
        if (key is None) == (uuid is None):
            raise ValueError("give either a key or a uuid")
        reply = self._connection.ask("Find", service_pb2.FindRequest(table=self.name, key=key, uuid=uuid, bitmaps=True))
        return entry_of(reply.entry) if reply.HasField("entry") else None

    def feed(self, from_offset: int = 0, *, follow: bool = False) -> Iterator[FeedEvent]:
        """The log from an offset on. With `follow` it waits for more at the end.

        It raises `Invalid` if there is no table or the offset is past the end of the log, and `Failed`
        if the table is dropped, made again or restored from a backup meanwhile.
        """
        request = service_pb2.FeedRequest(table=self.name, from_offset=from_offset, follow=follow, bitmaps=True)
        for event in self._connection.read_feed(request):
            if event.WhichOneof("event"):
                yield event_of(event)

    def _request(
        self, works: Iterable[Any], read: int | Snapshot | None, key: str | None, expect_version: int | None = None
    ) -> service_pb2.CommitRequest:
        request = service_pb2.CommitRequest(table=self.name, key=_checked(key), expect_version=expect_version)
        for work in works:
            put_staged(request.transactions.add(), work, read)
        return request

    def _stager(self, version: int | None = None) -> Stager:
        from tiltyard._staging import Stager

        return Stager(self.snapshot(version), self._storage_options)

    def _write(
        self,
        kind: RowWrite.Kind,
        data: Any,
        on: str | Sequence[str] | None,
        key: str | None,
        stable_row_ids: bool,
        stage: Callable[[Stager, pa.Table], Staged],
    ) -> Receipt:
        from tiltyard._arrow import as_table, check_same_columns

        if kind == RowWrite.UPSERT and isinstance(data, list):
            # Programs that do not send rows may count on nulls for what the later rows lack.
            check_same_columns(data, or_fewer=not self._row_writer)
        rows = as_table(data)
        if not self._row_writer:
            return self._stage_and_commit(lambda stager: stage(stager, rows), key)
        # Both ways share one key, so that at most one of them can ever commit.
        key = _key_or_random(key)
        names = [on] if isinstance(on, str) else list(on or ())
        try:
            return self._row_writer.write(kind, rows, names, key, stable_row_ids)
        except Unsupported as refusal:
            if not find_spec("lance"):
                raise Unsupported(f"{refusal}. With pylance installed, it would be staged instead") from None
        # Lance would drop such a row without a word.
        if nullable := [name for name in names if name in rows.column_names and rows[name].null_count]:
            raise Invalid(f'column "{nullable[0]}": a key cannot be null')
        return self._stage_and_commit(lambda stager: stage(stager, stager.fit(rows)), key)

    def _stage_and_commit(self, stage: Callable[[Stager], Staged], key: str | None) -> Receipt:
        # All stagings share one key, so that at most one of them can ever commit.
        key = _key_or_random(key)

        def attempt() -> Receipt:
            stager = self._stager()
            receipt = self.commit(stage(stager), key=key)
            counts: dict[str, Any] = stager.counts if self._row_writer and not receipt.duplicate else {}
            return replace(receipt, **counts)

        try:
            return attempt()
        except RetryableConflict as first:
            conflict = first
        # The timeout starts only now, so that even a job that takes longer than the timeout gets a
        # second try.
        for _ in attempts(self._connection.timeout):
            try:
                return attempt()
            except RetryableConflict as another:
                conflict = another
        raise conflict


class _NothingToDo(Exception):
    pass


def _keep_until_now(lease: Lease) -> None:
    """As a finalizer, it holds the last reference to the lease."""


def _checked(key: str | None) -> str | None:
    if key == "":
        raise ValueError("a key cannot be empty")
    return key


def _key_or_random(key: str | None) -> str:
    return _checked(key) or str(uuid.uuid4())
