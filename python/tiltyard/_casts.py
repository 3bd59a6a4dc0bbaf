"""Casts Arrow data to a table's types, where that keeps its values. It needs only pyarrow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from tiltyard._input import Chunk
from tiltyard._outcomes import BadInput
from tiltyard.schema_pb2 import Field

#: A table's top-level columns, by name.
Columns = Mapping[str, pa.Field]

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
#: A double cannot hold every integer beyond this.
_LARGEST_EXACT_INTEGER = 2**53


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


def fit(chunk: Chunk, columns: Columns) -> Chunk:
    """Casts each column to the table's type. It must hold the same kind of value, and all of them must fit."""
    rows = chunk.rows
    # An index that the table lacks is only a label, unless it may have been meant for a column that is missing.
    if chunk.labels and columns.keys() <= set(rows.column_names):
        rows = rows.drop_columns([name for name in chunk.labels if name not in columns])
    for place, field in enumerate(rows.schema):
        if (wanted := columns.get(field.name)) is None:
            raise BadInput(f'the table has no column "{field.name}". It has {list(columns)}')
        if _is.is_null(wanted.type) or wanted.equals(field):
            continue
        try:
            cast = _cast(rows.column(place), wanted)
        except pa.ArrowException as failure:
            # Lance may know how to store what its own extension types are given as.
            if isinstance(wanted.type, pa.BaseExtensionType):
                continue
            raise _misfit(field, wanted, failure) from None
        rows = rows.set_column(
            place, wanted.with_type(cast.type).with_nullable(wanted.nullable or cast.null_count > 0), cast
        )
    return chunk._replace(rows=rows)


def padded(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Gives rows that were fitted exactly the schema's columns and members, in its order, with nulls for any absent."""
    columns = {}
    for wanted in schema:
        if wanted.name not in rows.column_names:
            columns[wanted.name] = pa.nulls(rows.num_rows, wanted.type)
            continue
        try:
            chunks = [_exactly(chunk, wanted.type) for chunk in rows[wanted.name].chunks]
            columns[wanted.name] = pa.chunked_array(chunks, wanted.type)
        except pa.ArrowException as failure:
            raise _misfit(rows.field(wanted.name), wanted, failure) from None
    return pa.table(columns)


def _exactly(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Before release 21, pyarrow's cast cannot put a struct's members in another order."""
    if values.type == wanted:
        return values
    if _is.is_struct(values.type) and _is.is_struct(wanted):
        given = {member.name: values.field(place) for place, member in enumerate(values.type)}
        members = [_exactly(given.get(one.name, pa.nulls(len(values), one.type)), one.type) for one in wanted]
        return pa.StructArray.from_arrays(members, fields=list(wanted), mask=values.is_null())
    if _kind_of(values.type) == _kind_of(wanted) == "list" and not _is.is_fixed_size_list(values.type):
        values = pa.concat_arrays([values])  # A slice's offsets cannot be given with a mask.
        items = _exactly(values.values, wanted.value_type)
        values = type(values).from_arrays(values.offsets, items, mask=values.is_null())
    return values.cast(wanted)


def storable(field: pa.Field) -> pa.Field:
    """Lance has no type for Arrow's views of strings and bytes, in which Polars holds them."""
    of = field.type
    if _is.is_string_view(of) or _is.is_binary_view(of):
        return field.with_type(pa.large_string() if _is.is_string_view(of) else pa.large_binary())
    if _is.is_struct(of):
        return field.with_type(pa.struct(map(storable, of)))
    return field.with_type(_list_like(of, storable(of.value_field))) if _kind_of(of) == "list" else field


def check_nulls(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Returns padded rows under the schema itself."""
    for field in schema:
        if not field.nullable and rows[field.name].null_count:
            raise BadInput(f'column "{field.name}" takes no null, and a row has one there or leaves it out')
    return pa.Table.from_arrays(rows.columns, schema=schema)


def _misfit(given: pa.Field, wanted: pa.Field, failure: Exception) -> BadInput:
    return BadInput(f'column "{given.name}" is {given.type} in the rows, but {wanted.type} in the table: {failure}')


def _cast(given: pa.ChunkedArray, wanted: pa.Field) -> pa.ChunkedArray:
    if given.type == wanted.type:
        return given
    # pandas and CSV readers have to guess the type of a column without values.
    if given.null_count == len(given):
        return pa.chunked_array([pa.nulls(len(given), wanted.type)])
    given = given.cast(_plain(given.type))
    cast = given.cast(_fitted(given.type, _plain(wanted.type), wanted.name))
    if _is_spoilt(given, cast):
        raise pa.ArrowInvalid("a value is too large to be kept")
    return (cast.dictionary_encode() if _is.is_dictionary(wanted.type) else cast).cast(
        cast.type if wanted.type == _plain(wanted.type) else wanted.type
    )


def _plain(of: pa.DataType) -> pa.DataType:
    """The type of the values themselves."""
    if _is.is_dictionary(of):
        return of.value_type
    return of.storage_type if isinstance(of, pa.BaseExtensionType) else of


def _fitted(given: pa.DataType, wanted: pa.DataType, path: str) -> pa.DataType:
    """`given`, with `wanted`'s leaves. A struct keeps its own members, which the server finds by name."""
    if _is.is_null(wanted) or given == wanted:
        return given
    if _is.is_null(given):
        return wanted
    if _is.is_struct(given) and _is.is_struct(wanted):
        members = {member.name: member for member in wanted}
        # A cast would drop such a member without a word.
        if unknown := [member.name for member in given if member.name not in members]:
            raise BadInput(f'the table has no column "{path}.{unknown[0]}"')
        return pa.struct([_fitted_field(member, members[member.name], f"{path}.{member.name}") for member in given])
    if _kind_of(_plain(given)) != _kind_of(_plain(wanted)):
        raise pa.ArrowTypeError(f"{given} is another kind of value than {wanted}")
    if _kind_of(given) != "list" or _kind_of(wanted) != "list":
        return wanted
    return _list_like(wanted, _fitted_field(given.value_field, wanted.value_field, path))


def _list_like(model: pa.DataType, item: pa.Field) -> pa.DataType:
    if _is.is_fixed_size_list(model):
        return pa.list_(item, model.list_size)
    return pa.large_list(item) if _is.is_large_list(model) else pa.list_(item)


def _fitted_field(given: pa.Field, wanted: pa.Field, path: str) -> pa.Field:
    return wanted.with_type(_fitted(given.type, wanted.type, path))


def _kind_of(of: pa.DataType) -> str:
    if _is.is_timestamp(of):
        return "instant" if of.tz else "wall clock"
    return next((kind for kind, tests in _KINDS.items() if any(test(of) for test in tests)), str(of))


def _is_spoilt(given: pa.ChunkedArray, cast: pa.ChunkedArray) -> bool:
    """A float may be rounded to a smaller one. But pyarrow also lets one overflow, and rounds an integer to 16 bits."""
    if given.type == cast.type or _is.is_null(given.type):
        return False
    if _is.is_struct(cast.type):
        return any(map(_is_spoilt, given.flatten(), cast.flatten()))
    if _kind_of(cast.type) == "list":
        return _is_spoilt(pc.list_flatten(given), pc.list_flatten(cast))
    if not _is.is_floating(cast.type):
        # pandas holds integers as doubles if one is null, and has then already rounded the large ones.
        is_from_doubles = _is.is_float64(given.type)
        return is_from_doubles and (pc.max(pc.abs(given)).as_py() or 0) >= _LARGEST_EXACT_INTEGER
    before, after = given.cast(pa.float64()), cast.cast(pa.float64())
    if not _is.is_integer(given.type):
        before, after = pc.is_inf(before), pc.is_inf(after)
    return not before.equals(after)
