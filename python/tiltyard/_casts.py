"""Casts Arrow data to a table's types, where that keeps its values. It needs only pyarrow."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from tiltyard._input import Chunk
from tiltyard._outcomes import BadInput
from tiltyard._schemas import Columns, is_list, list_like

_is = pa.types
#: Types of one kind differ only in range, precision or layout.
_KINDS = {
    "number": (_is.is_integer, _is.is_floating),
    "string": (_is.is_string, _is.is_large_string, _is.is_string_view),
    "binary": (_is.is_binary, _is.is_large_binary, _is.is_binary_view, _is.is_fixed_size_binary),
    "decimal": (_is.is_decimal,),
    "date": (_is.is_date,),
    "time": (_is.is_time,),
    "duration": (_is.is_duration,),
}
#: A double cannot hold every integer beyond this.
_LARGEST_EXACT_INTEGER = 2**53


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
            parts = rows.column(place).chunks or [pa.nulls(0, field.type)]
            cast = pa.chunked_array([_cast(part, wanted.type, field.name) for part in parts])
        except pa.ArrowException as failure:
            raise BadInput(
                f'column "{field.name}" is {field.type} in the rows, but {wanted.type} in the table: {failure}'
            ) from None
        rows = rows.set_column(
            place, wanted.with_type(cast.type).with_nullable(wanted.nullable or cast.null_count > 0), cast
        )
    return chunk._replace(rows=rows)


def _cast(given: pa.Array, wanted: pa.DataType, path: str) -> pa.Array:
    """It walks structs and lists itself. pyarrow would drop a member, or trip over what lies under a null."""
    if given.type == wanted or _is.is_null(wanted):
        return given
    # pandas and CSV readers have to guess the type of a column without values.
    if given.null_count == len(given):
        return pa.nulls(len(given), wanted)
    if isinstance(given.type, pa.BaseExtensionType) or _is.is_dictionary(given.type):
        return _cast(given.dictionary_decode() if _is.is_dictionary(given.type) else given.storage, wanted, path)
    if isinstance(wanted, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(wanted, _cast(given, wanted.storage_type, path))
    if _is.is_dictionary(wanted):
        return _cast(given, wanted.value_type, path).dictionary_encode().cast(wanted)
    if _is.is_struct(given.type) and _is.is_struct(wanted):
        return _cast_struct(given, wanted, path)
    if is_list(given.type) and is_list(wanted):
        return _cast_list(given, wanted, path)
    return _cast_leaf(given, wanted)


def _cast_struct(given: pa.StructArray, wanted: pa.DataType, path: str) -> pa.Array:
    members = {member.name: values for member, values in zip(given.type, given.flatten(), strict=True)}
    fields, cast = [], []
    for member in wanted:
        values = _cast(members.pop(member.name, pa.nulls(len(given))), member.type, f"{path}.{member.name}")
        if values.null_count > given.null_count and not member.nullable:
            raise BadInput(f'column "{path}.{member.name}" takes no null, and a row has one there or leaves it out')
        fields.append(member.with_type(values.type))
        cast.append(values)
    if members:
        raise BadInput(f'the table has no column "{path}.{next(iter(members))}"')
    return pa.StructArray.from_arrays(cast, fields=fields, mask=given.is_null() if given.null_count else None)


def _cast_list(given: pa.Array, wanted: pa.DataType, path: str) -> pa.Array:
    items = _cast(given.flatten(), wanted.value_type, path)
    if items.null_count and not wanted.value_field.nullable:
        raise BadInput(f'column "{path}" takes no null item')
    lengths = pc.list_value_length(given).fill_null(0).cast(pa.int64())
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
    item = wanted.value_field.with_type(items.type)
    mask = given.is_null() if given.null_count else None
    if _is.is_list(wanted):
        return pa.ListArray.from_arrays(offsets.cast(pa.int32()), items, pa.list_(item), mask=mask)
    lists = pa.LargeListArray.from_arrays(offsets, items, pa.large_list(item), mask=mask)
    return lists if _is.is_large_list(wanted) else lists.cast(list_like(wanted, item))


def _cast_leaf(given: pa.Array, wanted: pa.DataType) -> pa.Array:
    if _is.is_integer(given.type) and _is.is_decimal(wanted):
        given = given.cast(pa.decimal128(38, 0))
    if _kind_of(given.type) != _kind_of(wanted) and not (_is.is_map(given.type) and _is.is_map(wanted)):
        raise pa.ArrowTypeError(f"{given.type} is another kind of value than {wanted}")
    cast = given.cast(wanted)
    if _is_spoilt(given, cast):
        raise pa.ArrowInvalid("a value is too large to be kept")
    return cast


def _kind_of(of: pa.DataType) -> str:
    if _is.is_timestamp(of):
        return "instant" if of.tz else "wall clock"
    return next((kind for kind, tests in _KINDS.items() if any(test(of) for test in tests)), str(of))


def _is_spoilt(given: pa.Array, cast: pa.Array) -> bool:
    """A float may be rounded to a smaller one. But pyarrow also lets one overflow, and rounds an integer to 16 bits."""
    if not _is.is_floating(cast.type):
        # pandas holds integers as doubles if one is null, and has then already rounded the large ones.
        is_from_doubles = _is.is_float64(given.type)
        return is_from_doubles and (pc.max(pc.abs(given)).as_py() or 0) >= _LARGEST_EXACT_INTEGER
    before, after = given.cast(pa.float64()), cast.cast(pa.float64())
    if not _is.is_integer(given.type):
        before, after = pc.is_inf(before), pc.is_inf(after)
    return not before.equals(after)
