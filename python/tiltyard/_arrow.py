"""Turns what users bring into Arrow data. It needs only pyarrow."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa


def as_table(data: Any) -> pa.Table:
    """Reads all of `data` into memory, because a stream could not be read a second time after a refusal."""
    if isinstance(data, pa.Table):
        return data
    if type(data).__module__.startswith("pandas"):
        return pa.Table.from_pandas(data, preserve_index=False)
    if isinstance(data, list):
        # pyarrow would take the columns from the first row alone, and drop the others' values.
        data = {name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}}
    if isinstance(data, Mapping):
        return pa.table({name: _as_array(name, values) for name, values in data.items()})
    return pa.table(data)


def check_same_columns(rows: Sequence[Mapping[str, Any]], *, or_fewer: bool) -> None:
    """An upsert keeps a column that all its rows lack, but would store a null where only some do."""
    for place, row in enumerate(rows):
        if not (row.keys() <= rows[0].keys() if or_fewer else row.keys() == rows[0].keys()):
            raise ValueError(f"row {place} has other columns than row 0; give None for a null")


def _as_array(name: str, values: Any) -> Any:
    if isinstance(values, str | bytes):
        raise ValueError(f'column "{name}" must be a list of values, not a single text')
    if not isinstance(values, list | tuple | range):
        return values
    try:
        array = pa.array(values)
    except OverflowError:
        return pa.array(values, pa.uint64())
    # pyarrow goes by the first value, and would drop the zones or the times of day of the rest.
    if "timestamp" in str(array.type) or "date" in str(array.type):
        kinds = set(_kinds_of_time(values, ()))
        if len(kinds) > len(dict(kinds)):
            raise ValueError(f'column "{name}" mixes dates, times with a zone or times without one')
    return array


def _kinds_of_time(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, datetime.datetime):
        yield path, "wall clock" if value.utcoffset() is None else "instant"
    elif isinstance(value, datetime.date):
        yield path, "date"
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _kinds_of_time(member, (*path, name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _kinds_of_time(item, path)


def to_ipc(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows)
    return bytes(sink.getvalue())
