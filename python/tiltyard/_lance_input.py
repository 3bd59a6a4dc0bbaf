"""Hands rows that have been cast to a table's types to Lance, in a form that it stores as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

from tiltyard._input import Chunk
from tiltyard._outcomes import BadInput
from tiltyard._schemas import is_list, types_in

_Result = TypeVar("_Result")


def feed(call: Callable[[pa.RecordBatchReader], _Result], schema: pa.Schema, tables: Iterable[pa.Table]) -> _Result:
    """Gives Lance the tables as a stream. An error in making one is raised as it was, and not as Lance's."""
    failures: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for table in tables:
                for batch in padded(table, schema).to_batches():
                    yield pa.RecordBatch.from_arrays(list(map(_writable, batch.columns, schema)), schema=schema)
        except (Exception, KeyboardInterrupt, SystemExit) as failure:
            failures.append(failure)
            raise

    try:
        return call(pa.RecordBatchReader.from_batches(schema, batches()))
    finally:
        if failures:
            raise failures[0] from failures[0].__cause__


def padded(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The schema's columns in its order, with nulls for any that the rows lack."""
    names = set(rows.column_names)
    return pa.table(
        {one.name: rows[one.name] if one.name in names else pa.nulls(len(rows), one.type) for one in schema}
    )


def check_has_no_null_struct(chunk: Chunk) -> None:
    """File version 2.0 cannot store one. A row that leaves a struct out gets a struct of nulls."""

    def has_one(values: pa.ChunkedArray) -> bool:
        if pa.types.is_struct(values.type):
            return values.null_count > 0 or any(map(has_one, values.flatten()))
        return is_list(values.type) and any(has_one(pa.chunked_array([part.flatten()])) for part in values.chunks)

    for name, values in zip(chunk.rows.column_names, chunk.rows.columns, strict=True):
        given = values.filter([not absent for absent in chunk.absent[name]]) if name in chunk.absent else values
        if has_one(given):
            raise BadInput(f'column "{name}": file version 2.0 cannot hold a null struct')


def _writable(values: pa.Array, field: pa.Field) -> pa.Array:
    if values.null_count and not field.nullable:
        raise BadInput(f'column "{field.name}" takes no null, and a row has one there or leaves it out')
    if pa.types.is_dictionary(values.type) and not len(values.dictionary):
        # pylance 0.38 cannot write an empty dictionary.
        return pa.DictionaryArray.from_arrays(values.indices, pa.array(["0"]).cast(values.type.value_type)).cast(
            field.type
        )
    # Lance takes the wrong part of a struct that is a slice, and a copy is none.
    return pa.concat_arrays([values]) if any(map(pa.types.is_struct, types_in(values.type))) else values
