"""The key columns of a write. By the keys that it may insert, two upserts of one new key are caught."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from tiltyard._outcomes import BadInput

if TYPE_CHECKING:
    import lance
    import pyarrow as pa

#: Maps the id of each key field to its values. All the sequences have the same length.
InsertedKeys = Mapping[int, Sequence[int] | Sequence[bytes]]
#: Which of the rows that share a key is written. None refuses them.
Keep = Literal["first", "last"] | None


def names_of(on: str | Sequence[str]) -> tuple[str, ...]:
    names = (on,) if isinstance(on, str) else tuple(on)
    if not names or len(set(names)) < len(names):
        raise BadInput(f"name at least one column, and each only once, not {list(names)}")
    return names


def key_columns(rows: pa.Table, on: Sequence[str], *, allow_nulls: bool = False) -> pa.Table:
    import pyarrow as pa

    for name in on:
        if name not in rows.column_names:
            raise BadInput(f'the rows lack the key column "{name}". They have {rows.column_names}')
        # Lance would drop such a row without a word.
        if rows[name].null_count and not allow_nulls:
            raise BadInput(f'column "{name}": a key cannot be null')
    # They are copied, since a column keeps the whole batch that it came in alive.
    return pa.table(
        {
            name: pa.chunked_array([pa.concat_arrays([part]) for part in rows[name].chunks], rows[name].type)
            for name in on
        }
    )


def rows_to_keep(keys: pa.Table, keep: Keep) -> pa.Array | None:
    """A mask that leaves one row for each key. None if no key is repeated."""
    import pyarrow as pa
    import pyarrow.compute as pc

    names = [str(place) for place in range(keys.num_columns)]
    places = pa.array(range(keys.num_rows), pa.int64())
    groups = keys.rename_columns(names).append_column("place", places).group_by(names)
    chosen = groups.aggregate([("place", "min"), ("place", "max")])
    if chosen.num_rows == keys.num_rows:
        return None
    if keep is None:
        one = pc.min(chosen["place_min"].filter(pc.not_equal(chosen["place_min"], chosen["place_max"]))).as_py()
        raise BadInput(
            f"the rows repeat a value of the key {keys.column_names}: {keys.slice(one, 1).to_pylist()[0]}. "
            'To write only one of them, give keep="last"'
        )
    return pc.is_in(places, chosen["place_max" if keep == "last" else "place_min"].combine_chunks())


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
