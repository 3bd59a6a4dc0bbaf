"""Commits to Lance tables from many workers, through a tiltyard server."""

from tiltyard._client import Client, connect
from tiltyard._history import FeedEvent, ForeignVersions, LogEntry, LogGap, Snapshot
from tiltyard._keys import InsertedKeys, keys_of
from tiltyard._leases import Lease
from tiltyard._outcomes import (
    Conflict,
    Error,
    Failed,
    Invalid,
    Receipt,
    RetryableConflict,
    Unauthenticated,
    UnknownOutcome,
    Unsupported,
)
from tiltyard._staged import Staged
from tiltyard._table import Staging, Table
from tiltyard._upkeep import UpkeepReport

__all__ = [
    "Client",
    "Conflict",
    "Error",
    "Failed",
    "FeedEvent",
    "ForeignVersions",
    "InsertedKeys",
    "Invalid",
    "Lease",
    "LogEntry",
    "LogGap",
    "Receipt",
    "RetryableConflict",
    "Snapshot",
    "Staged",
    "Staging",
    "Table",
    "Unauthenticated",
    "UnknownOutcome",
    "Unsupported",
    "UpkeepReport",
    "connect",
    "keys_of",
]
