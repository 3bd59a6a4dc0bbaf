"""A table's versions and its log, as plain values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from typing import Any

from tiltyard import _roaring, service_pb2, table_pb2

_UNKNOWN_ROW_COUNT = 2**64 - 1


@dataclass(frozen=True)
class Snapshot:
    #: Where the table lies, for `lance.dataset`.
    uri: str
    #: 0 if the table does not exist.
    version: int
    #: Tells this table from an earlier or later one at the same path.
    fingerprint: int
    #: None if the manifest does not say, as in the tables of early Lance releases.
    rows: int | None
    fragment_count: int
    stable_row_ids: bool
    #: Lance's manifest. It lists fragments only if they were asked for.
    manifest: table_pb2.Manifest = field(repr=False)
    indices: tuple[table_pb2.IndexMetadata, ...] = field(repr=False)


@dataclass(frozen=True)
class _Steps(Sequence[service_pb2.AppliedStep]):
    """Steps whose removed rows all have `offsets`. Those that came as bitmaps are listed only if they are read."""

    received: tuple[service_pb2.AppliedStep, ...]

    def __len__(self) -> int:
        return len(self.received)

    def __getitem__(self, at: Any) -> Any:
        return self._listed[at]

    @cached_property
    def _listed(self) -> tuple[service_pb2.AppliedStep, ...]:
        steps = deepcopy(self.received)
        for rows in _removed_in(steps):
            if rows.bitmap:
                rows.offsets.extend(_roaring.decode(rows.bitmap))
        return steps


def _removed_in(steps: Iterable[service_pb2.AppliedStep]) -> Iterable[service_pb2.RemovedRows]:
    return (rows for step in steps for rows in step.removed_rows)


@dataclass(frozen=True)
class LogEntry:
    """One committed submission."""

    offset: int
    epoch: int
    version: int
    uuid: str
    #: Lance's name for it, such as "Append". Those of an atomic commit are joined by "+".
    operation: str
    properties: Mapping[str, str]
    #: Its transactions as they were applied: after any rebase, and with new fragments numbered.
    steps: Sequence[service_pb2.AppliedStep] = field(repr=False)
    #: The time of its version, in UTC. None if it was logged by a release that did not record that.
    committed_at: datetime | None = None

    def removed_rows(self) -> list[int]:
        """The addresses of the rows that it deleted or moved away."""
        return [rows.fragment << 32 | offset for rows in _removed_in(self.steps) for offset in rows.offsets]

    def removed_bitmaps(self) -> list[tuple[int, bytes]]:
        """The same rows, however many: for each step and fragment, its id and a portable Roaring bitmap."""
        steps = self.steps.received if isinstance(self.steps, _Steps) else self.steps
        return [(rows.fragment, rows.bitmap or _roaring.encode(rows.offsets)) for rows in _removed_in(steps)]


@dataclass(frozen=True)
class LogGap:
    """Offsets that did commit, but whose entries are lost to cleanup, damage or `tiltyard.keep_log_for`."""

    offsets: range


@dataclass(frozen=True)
class ForeignVersions:
    """Versions that stock Lance writers made, so the log has nothing on them."""

    versions: range


FeedEvent = LogEntry | LogGap | ForeignVersions


def snapshot_of(message: service_pb2.Snapshot, uri: str) -> Snapshot:
    return Snapshot(
        uri,
        message.version,
        message.fingerprint,
        None if message.rows == _UNKNOWN_ROW_COUNT else message.rows,
        message.fragment_count,
        message.stable_row_ids,
        message.manifest,
        tuple(message.indices),
    )


def entry_of(message: service_pb2.LogEntry) -> LogEntry:
    steps = tuple(message.steps)
    return LogEntry(
        message.offset,
        message.epoch,
        message.version,
        message.uuid,
        message.operation,
        dict(message.properties),
        _Steps(steps) if any(rows.bitmap for rows in _removed_in(steps)) else steps,
        datetime.fromtimestamp(message.committed_at / 1000, timezone.utc) if message.committed_at else None,
    )


def event_of(message: service_pb2.FeedEvent) -> FeedEvent:
    if message.HasField("gap"):
        return LogGap(range(message.gap.first_offset, message.gap.end_offset))
    if message.HasField("foreign_versions"):
        return ForeignVersions(range(message.foreign_versions.first, message.foreign_versions.last + 1))
    return entry_of(message.entry)
