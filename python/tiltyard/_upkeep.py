"""What a run of upkeep did."""

from __future__ import annotations

from dataclasses import dataclass, fields

from tiltyard import service_pb2


@dataclass(frozen=True)
class UpkeepReport:
    merges: int
    fragments_merged: int
    barriers: int
    versions_expired: int
    files_removed: int
    log_segments_removed: int
    #: What it had to leave undone, and why.
    problems: tuple[str, ...]


def report_of(message: service_pb2.UpkeepReport) -> UpkeepReport:
    values = {field.name: getattr(message, field.name) for field in fields(UpkeepReport)}
    return UpkeepReport(**values | {"problems": tuple(message.problems)})
