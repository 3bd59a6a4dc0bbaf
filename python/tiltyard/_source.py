"""The rows of one call, which may be more than memory holds. It needs only pyarrow."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from tiltyard._casts import fit
from tiltyard._input import Chunk, can_be_read_again, chunks_of, to_ipc
from tiltyard._outcomes import BadInput
from tiltyard._schemas import Columns, storable

#: The most that the server takes as rows.
MOST_ROW_BYTES = 16 << 20


def size_of(chunk: Chunk) -> int:
    # The first is quick to ask for, but counts the whole of what a slice was cut from.
    size: int = bound if (bound := chunk.rows.get_total_buffer_size()) < 1 << 16 else chunk.rows.nbytes
    return size


class Source:
    """Holds the start of the data in memory, and reads the rest as it is asked for."""

    def __init__(self, data: Any) -> None:
        self.start: list[Chunk] = []
        self._rest: Iterator[Chunk] | None = None
        self._read_again: Callable[[], Iterable[Chunk]] | None = None
        chunks, size = chunks_of(data), 0
        for chunk in chunks:
            self.start.append(chunk)
            size += size_of(chunk)
            if size > MOST_ROW_BYTES:
                self._rest = chunks
                self._read_again = (lambda: chunks_of(data)) if can_be_read_again(data) else None
                break
        #: Whether `start` is all of it.
        self.is_small = self._rest is None

    def read(self, columns: Columns) -> Iterator[Chunk]:
        """All of it, cast to a table's types. A long stream can be read again only once it is kept."""
        if self.is_small:
            chunks: Iterable[Chunk] = self.start
        elif self._rest:
            chunks, self._rest = chain(self.start, self._rest), None
        else:
            assert self._read_again
            chunks = self._read_again()
        return (fit(chunk, columns) for chunk in chunks)

    def own_schema(self) -> pa.Schema:
        """The schema of a table that is made from it."""
        schemas = [pa.schema(map(storable, chunk.rows.schema), chunk.rows.schema.metadata) for chunk in self.start]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as failure:
            raise BadInput(f"the rows do not agree on their types: {failure}") from failure

    def keep_by(self, read_again: Callable[[], Iterable[Chunk]]) -> None:
        """Says where the rows can be found again, now that they have been read."""
        self._read_again = self._read_again or read_again

    def keep_on_disk(self) -> None:
        """Copies a long stream to a temporary file."""
        if not self._rest or self._read_again:
            return
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        for chunk in chain(self.start, self._rest):
            pickle.dump(chunk._replace(rows=to_ipc(chunk.rows)), file)
        end = file.tell()

        def read_again() -> Iterator[Chunk]:
            file.seek(0)
            while file.tell() < end:
                chunk = pickle.load(file)
                yield chunk._replace(rows=pa.ipc.open_stream(chunk.rows).read_all())

        self._rest, self._read_again = None, read_again
