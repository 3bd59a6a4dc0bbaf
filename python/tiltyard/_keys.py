"""The keys that a write may insert, by which two upserts of one new key are caught."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import lance
    import pyarrow as pa

#: Maps the id of each key field to its values. All the sequences have the same length.
InsertedKeys = Mapping[int, Sequence[int] | Sequence[bytes]]


def keys_of(dataset: lance.LanceDataset, rows: pa.Table, on: str | Sequence[str]) -> InsertedKeys:
    """The keys of `rows`, in the columns `on`. Those with a null are left out, since they match nothing."""
    names = [on] if isinstance(on, str) else list(on)
    ids = {field.name(): field.id() for field in dataset.lance_schema.fields()}
    if not names or not ids.keys() >= set(names):
        raise ValueError(f"the key {names} must be one or more of the table's columns, {list(ids)}")
    keys = rows.select(names).drop_null()
    # Use the table's own types and field order, so that every writer encodes a key in the same way.
    return {
        ids[name]: _values(name, keys[name].cast(dataset.schema.field(name).type))
        for name in sorted(names, key=ids.__getitem__)
    }


def _values(name: str, column: pa.ChunkedArray) -> list[int] | list[bytes]:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_temporal(kind) and kind.bit_width == 32:
        column = column.cast(pa.int32())
    values: list[int] | list[bytes]
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        values = column.cast(pa.int64(), safe=False).to_pylist()
    elif kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(
        kind
    ):
        values = column.cast(pa.large_binary()).to_pylist()
    else:
        raise TypeError(f"the key column {name} is of type {kind}: use integers, times, strings or bytes")
    return values
