"""A table's columns as Arrow fields. It needs only pyarrow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import pyarrow as pa

from tiltyard._outcomes import BadInput
from tiltyard.schema_pb2 import Field

#: A table's top-level columns, by name.
Columns = Mapping[str, pa.Field]

_is = pa.types
_STORED_AS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def columns_in(schema: pa.Schema) -> dict[str, pa.Field]:
    return {field.name: field for field in schema}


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


def storable(field: pa.Field) -> pa.Field:
    """Lance has no type for Arrow's views of strings and bytes, in which Polars holds them."""
    return with_leaves(field, lambda of: _STORED_AS.get(of, of))


def with_leaves(field: pa.Field, change: Callable[[pa.DataType], pa.DataType]) -> pa.Field:
    of = field.type
    if _is.is_struct(of):
        return field.with_type(pa.struct([with_leaves(member, change) for member in of]))
    return field.with_type(list_like(of, with_leaves(of.value_field, change)) if is_list(of) else change(of))


def check_all_have_types(columns: Iterable[pa.Field]) -> None:
    if blank := [field.name for field in columns if _is.is_null(field.type)]:
        raise BadInput(f'column "{blank[0]}" has no type to make the table with: give a schema')


def is_list(of: pa.DataType) -> bool:
    """List views are left out, since pyarrow's cast of one takes the wrong items."""
    return bool(_is.is_list(of) or _is.is_large_list(of) or _is.is_fixed_size_list(of))


def list_like(model: pa.DataType, item: pa.Field) -> pa.DataType:
    if _is.is_fixed_size_list(model):
        return pa.list_(item, model.list_size)
    return pa.large_list(item) if _is.is_large_list(model) else pa.list_(item)


def types_in(of: pa.DataType) -> Iterator[pa.DataType]:
    """Itself, and those of its members and items at any depth."""
    yield of
    for place in range(of.num_fields):
        yield from types_in(of.field(place).type)
