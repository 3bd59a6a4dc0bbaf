"""Casts Arrow data to a table's types, where that keeps its values. It needs only pyarrow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from tiltyard.schema_pb2 import Field

_is = pa.types
#: Types of one kind differ only in range, precision or layout. List views are left out, since pyarrow's
#: cast of one takes the wrong items.
_KINDS = {
    "number": (_is.is_integer, _is.is_floating),
    "list": (_is.is_list, _is.is_large_list, _is.is_fixed_size_list),
    "string": (_is.is_string, _is.is_large_string, _is.is_string_view),
    "binary": (_is.is_binary, _is.is_large_binary, _is.is_binary_view, _is.is_fixed_size_binary),
    "decimal": (_is.is_decimal,),
    "date": (_is.is_date,),
    "time": (_is.is_time,),
    "duration": (_is.is_duration,),
}


def columns_of(fields: Iterable[Field]) -> dict[str, pa.Field]:
    """A table's top-level columns. A type that row writes do not know is given as null."""
    children = defaultdict[int, list[Field]](list)
    for field in fields:
        children[field.parent_id].append(field)

    def arrow_field(field: Field) -> pa.Field:
        members = [arrow_field(child) for child in children[field.id]]
        kind = field.logical_type.split(".")[0]
        if kind == "struct":
            of = pa.struct(members)
        elif kind in ("list", "large_list"):
            of = (pa.list_ if kind == "list" else pa.large_list)(members[0])
        else:
            of = _leaf_type(field.logical_type)
        return pa.field(field.name, of, field.nullable or _is.is_null(of))

    return {field.name: arrow_field(field) for field in children[-1]}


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


def fit(rows: pa.Table, columns: Mapping[str, pa.Field]) -> pa.Table:
    """Casts each column to the table's type, where it holds the same kind of value and all of them fit.

    Any other column is left as it is, for the server or Lance to refuse by name.
    """
    for place, field in enumerate(rows.schema):
        wanted = columns.get(field.name)
        if wanted is None or _is.is_null(wanted.type) or wanted.equals(field):
            continue
        with suppress(pa.ArrowException):
            given = rows.column(place)
            if _is.is_dictionary(given.type):
                given = given.cast(given.type.value_type)
            cast = given.cast(_fitted(given.type, wanted.type))
            if not _is_spoilt(given, cast):
                nullable = wanted.nullable or cast.null_count > 0
                rows = rows.set_column(place, field.with_type(cast.type).with_nullable(nullable), cast)
    return rows


def _fitted(given: pa.DataType, wanted: pa.DataType) -> pa.DataType:
    """`given`, with `wanted`'s leaves. A struct keeps its own members, since a cast would drop or invent some."""
    if _is.is_null(wanted) or given == wanted:
        return given
    if _is.is_null(given):
        return wanted
    if _is.is_dictionary(given):
        return _fitted(given.value_type, wanted)
    if _is.is_struct(given) and _is.is_struct(wanted):
        members = {member.name: member for member in wanted}
        return pa.struct([_fitted_field(member, members.get(member.name, member)) for member in given])
    if _kind_of(given) != _kind_of(wanted):
        return given
    if _kind_of(given) != "list":
        return wanted
    item = _fitted_field(given.value_field, wanted.value_field)
    if _is.is_fixed_size_list(wanted):
        return pa.list_(item, wanted.list_size)
    return pa.large_list(item) if _is.is_large_list(wanted) else pa.list_(item)


def _fitted_field(given: pa.Field, wanted: pa.Field) -> pa.Field:
    return wanted.with_type(_fitted(given.type, wanted.type))


def _kind_of(of: pa.DataType) -> str:
    if _is.is_timestamp(of):
        return "instant" if of.tz else "wall clock"
    return next((kind for kind, tests in _KINDS.items() if any(test(of) for test in tests)), str(of))


def _is_spoilt(given: pa.ChunkedArray, cast: pa.ChunkedArray) -> bool:
    """A float may be rounded. But pyarrow also lets one overflow, and rounds an integer to 16 bits."""
    if given.type == cast.type or _is.is_null(given.type):
        return False
    if _is.is_struct(cast.type):
        return any(map(_is_spoilt, given.flatten(), cast.flatten()))
    if _kind_of(cast.type) == "list":
        return _is_spoilt(pc.list_flatten(given), pc.list_flatten(cast))
    if not _is.is_floating(cast.type):
        return False
    before, after = given.cast(pa.float64()), cast.cast(pa.float64())
    if not _is.is_integer(given.type):
        before, after = pc.is_inf(before), pc.is_inf(after)
    return not before.equals(after)
