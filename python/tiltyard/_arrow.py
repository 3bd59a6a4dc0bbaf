"""Turns what users bring into Arrow data of a table's types. It needs only pyarrow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from tiltyard.schema_pb2 import Field

_is = pa.types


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
        return pa.table({name: _as_array(values) for name, values in data.items()})
    return pa.table(data)


def _as_array(values: Any) -> Any:
    if not isinstance(values, list | tuple | range):
        return values
    try:
        return pa.array(values)
    except OverflowError:
        return pa.array(values, pa.uint64())


def types_of(fields: Iterable[Field]) -> dict[str, pa.DataType]:
    """The Arrow type of each top-level column. One that row writes do not know is given as null."""
    children = defaultdict[int, list[Field]](list)
    for field in fields:
        children[field.parent_id].append(field)

    def type_of(field: Field) -> pa.DataType:
        members = {child.name: type_of(child) for child in children[field.id]}
        if field.logical_type == "struct":
            return pa.struct(members)
        if field.logical_type.split(".")[0] in ("list", "large_list"):
            return pa.list_(*members.values())
        return _leaf_type(field.logical_type)

    return {field.name: type_of(field) for field in children[-1]}


def _leaf_type(name: str) -> pa.DataType:
    kind, _, details = name.partition(":")
    with suppress(ValueError, KeyError):
        if kind == "fixed_size_list":
            item, _, size = details.rpartition(":")
            return pa.list_(_leaf_type(item), int(size))
        if kind == "fixed_size_binary":
            return pa.binary(int(details))
        if kind == "decimal":
            bits, precision, scale = details.split(":")
            return {"128": pa.decimal128, "256": pa.decimal256}[bits](int(precision), int(scale))
        if kind == "timestamp":
            unit, _, zone = details.partition(":")
            return pa.timestamp(unit, None if zone == "-" else zone)
        return pa.type_for_alias(f"{kind}[{details}]" if details else kind)
    return pa.null()


def fit(rows: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    """Casts each column to the table's type, where it holds the same kind of value and all of them fit.

    Any other column is left as it is, for the server to refuse by name.
    """
    for place, field in enumerate(rows.schema):
        wanted = types.get(field.name, pa.null())
        if wanted not in (pa.null(), field.type):
            with suppress(pa.ArrowException):
                column = rows.column(place)
                if _is.is_dictionary(field.type):
                    column = column.cast(field.type.value_type)
                fitted = _fitted(column.type, wanted)
                rows = rows.set_column(place, field.with_type(fitted).with_nullable(True), column.cast(fitted))
    return rows


def _fitted(given: pa.DataType, wanted: pa.DataType) -> pa.DataType:
    """`given`, with `wanted`'s leaves. A struct keeps its own members, since a cast would drop or invent some."""
    if _is.is_null(wanted):
        return given
    if _is.is_null(given):
        return wanted
    if _is.is_dictionary(given):
        return _fitted(given.value_type, wanted)
    if _is.is_struct(given) and _is.is_struct(wanted):
        members = {member.name: member.type for member in wanted}
        return pa.struct([(member.name, _fitted(member.type, members.get(member.name, pa.null()))) for member in given])
    if _kind_of(given) != _kind_of(wanted):
        return given
    if _kind_of(given) == "list":
        item = _fitted(given.value_type, wanted.value_type)
        return pa.list_(item, wanted.list_size) if _is.is_fixed_size_list(wanted) else pa.list_(item)
    return wanted


def _kind_of(of: pa.DataType) -> str:
    """Types of one kind differ only in range, precision or layout."""
    if _is.is_integer(of) or _is.is_floating(of):
        return "number"
    if _is.is_timestamp(of):
        return "instant" if of.tz else "wall clock"
    name = str(of).partition("<")[0]
    return next(
        (kind for kind in ("list", "string", "binary", "decimal", "date", "time", "duration") if kind in name), name
    )


def to_ipc(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows)
    return bytes(sink.getvalue())
