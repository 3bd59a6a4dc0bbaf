"""What becomes of a call: a receipt, or an error that says what to do next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from tiltyard.service_pb2 import Outcome


@dataclass(frozen=True)
class Receipt:
    """The commit is durable, with all its files, and visible to any Lance reader.

    A call that had nothing to commit gets an empty `uuid`, and the latest version.
    """

    uuid: str
    version: int
    #: Its place in the table's log.
    offset: int
    epoch: int
    #: The key or uuid had been committed before. This is the first receipt, without the fields from
    #: `new_fragment_ids` to `warnings`.
    duplicate: bool = False
    #: The fragment ids that a reservation took.
    reserved: range = range(0)
    new_fragment_ids: tuple[int, ...] = ()
    crossed_compaction: bool = False
    fragments_left_null: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    #: The rows that it inserted, replaced and deleted. They are 0 where they are not known: for work that
    #: you staged, and for a duplicate of staged work. So receipts are compared without them.
    inserted: int = field(default=0, compare=False)
    updated: int = field(default=0, compare=False)
    deleted: int = field(default=0, compare=False)


class Error(Exception):
    """The base of all that this package raises about the server and its tables. Errors can be pickled."""

    # Fields have no defaults in the class. Ray wraps a task's error in a subclass, where those would hide the values.
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        #: The transaction's uuid, if the server named one.
        self.uuid = ""
        #: The request was sent more than once.
        self.resent = False


class Invalid(Error):
    """Not applied: malformed, unsupported, too large, or naming a missing file."""


class BadInput(Invalid, ValueError):
    """The client has refused the caller's data, without sending it."""


class Unsupported(Invalid):
    """Not applied, only because tiltyard cannot do it."""


class Unauthenticated(Error):
    """Not applied: the token is missing or wrong."""


class Failed(Error):
    """Not applied: the server is overloaded, fenced or out of reach, or its storage failed."""


class UnknownOutcome(Error):
    """It may have been applied. Keep its files, and call again with the same key."""


class Conflict(Error):
    """Not applied, because of another commit. Staging again helps only with a `RetryableConflict`."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        #: The winner's version and operation. 0 and empty when they are not known.
        self.version = 0
        self.operation = ""
        #: The first few fragment ids and row addresses at stake.
        self.fragments: Sequence[int] = ()
        self.rows: Sequence[int] = ()
        #: Set when `expect_version` was not the head. `version` is then the actual one.
        self.expected_version: int | None = None
        #: Files of a refused compaction that no version uses, relative to the table.
        self.unused_files: Sequence[str] = ()


class RetryableConflict(Conflict):
    """Stage it again from the latest version."""


def result_of(outcome: Outcome) -> Receipt | Error:
    if outcome.status == Outcome.COMMITTED:
        return Receipt(
            outcome.uuid,
            outcome.version,
            outcome.offset,
            outcome.epoch,
            outcome.duplicate,
            range(outcome.first_reserved_id, outcome.first_reserved_id + outcome.reserved_ids),
            tuple(outcome.new_fragment_ids),
            outcome.crossed_compaction,
            tuple(outcome.fragments_left_null),
            tuple(outcome.warnings),
            outcome.inserted,
            outcome.updated,
            outcome.deleted,
        )
    error: Error
    if outcome.status == Outcome.CONFLICT:
        error = _conflict_of(outcome)
    elif outcome.unsupported:
        error = Unsupported(outcome.message)
    else:
        error = {Outcome.INVALID: Invalid, Outcome.FAILED: Failed}.get(outcome.status, UnknownOutcome)(outcome.message)
    error.uuid = outcome.uuid
    return error


def _conflict_of(outcome: Outcome) -> Conflict:
    error = (RetryableConflict if outcome.retryable else Conflict)(outcome.message)
    winner = outcome.conflict
    error.version, error.operation = winner.version, winner.operation
    error.fragments, error.rows = tuple(winner.fragments), tuple(winner.rows)
    if winner.HasField("expected_version"):
        error.expected_version = winner.expected_version
    error.unused_files = tuple(outcome.unused_files)
    return error
