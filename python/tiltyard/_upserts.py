"""Stages an upsert, as whole rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiltyard._input import Chunk
from tiltyard._keys import Keep, key_columns, keys_of, rows_to_keep
from tiltyard._lance_input import feed, padded
from tiltyard._outcomes import Unsupported
from tiltyard._pylance import misuses_indices
from tiltyard._schemas import Columns, columns_in
from tiltyard._source import Source
from tiltyard._staged import Counted
from tiltyard._staging import Stager

_ROWS_PER_SCAN = 1 << 20


class _CannotFillIn(Exception):
    pass


def stage_upsert(stager: Stager, source: Source, on: Sequence[str], keep: Keep, condition: str | None) -> Counted:
    source.keep_on_disk()
    dataset = stager.open_to_write() if stager.head.version else None
    schema = source.own_schema() if dataset is None else dataset.schema
    columns = columns_in(schema)
    parts, left_out, is_ragged = list[pa.Table](), list[str](), False
    for chunk in stager.read(source, schema):
        is_ragged |= bool(chunk.absent) or (bool(parts) and left_out != _left_out_of(chunk, columns))
        left_out += [name for name in _left_out_of(chunk, columns) if name not in left_out]
        parts.append(key_columns(chunk.rows, on))
    keys = pa.concat_tables(parts)
    kept, places = rows_to_keep(keys, keep), None
    try:
        if dataset is not None and left_out:
            places = _places_in(dataset, keys, [columns[name] for name in left_out])
    except _CannotFillIn as reason:
        # Lance can write the other columns in place, but that leaves stale entries in indices.
        if is_ragged or (stager.head.indices and misuses_indices()):
            raise Unsupported(f"this upsert has to give every column, because {reason}") from None
        schema = pa.schema([field for field in schema if field.name not in left_out])

    def whole_rows() -> Iterator[pa.Table]:
        first = 0
        for chunk in source.read(columns):
            rows, count = chunk.rows, chunk.rows.num_rows
            if places is not None:
                rows = _filled_in(padded(rows, schema), chunk, dataset, places.slice(first, count))
            yield rows if kept is None else rows.filter(kept.slice(first, count))
            first += count

    if dataset is None:
        return stager.replace_all(schema, whole_rows())
    inserted_keys = keys_of(dataset, keys, on)
    merge = dataset.merge_insert(list(on)).when_matched_update_all(condition).when_not_matched_insert_all()
    if misuses_indices():
        merge = merge.use_index(False)
    transaction, counts = feed(merge.execute_uncommitted, schema, whole_rows())
    return Counted(
        transaction,
        stager.head,
        inserted_keys=inserted_keys,
        counts={"inserted": counts["num_inserted_rows"], "updated": counts["num_updated_rows"]},
    )


def _left_out_of(chunk: Chunk, columns: Columns) -> list[str]:
    given = set(chunk.rows.column_names) - chunk.absent.keys()
    return [name for name in columns if name not in given]


def _places_in(dataset: lance.LanceDataset, keys: pa.Table, left_out: Sequence[pa.Field]) -> pa.Array:
    """For each key, the offset of its row among the table's live rows, or null if it has none."""
    if blobs := [field.name for field in left_out if b"lance-encoding:blob" in (field.metadata or {})]:
        raise _CannotFillIn(f'the blobs of "{blobs[0]}" cannot be read as values')
    # The key's columns are numbered, so that no name of the table's can clash with these two.
    names = [str(place) for place in range(keys.num_columns)]
    wanted = keys.rename_columns(names).append_column("wanted", pa.array(np.arange(keys.num_rows)))
    places, first = np.full(keys.num_rows, -1), 0
    for batch in dataset.scanner(columns=keys.column_names, scan_in_order=True, batch_size=_ROWS_PER_SCAN).to_batches():
        stored = pa.table([*batch.columns, np.arange(first, first + batch.num_rows)], [*names, "place"])
        first += batch.num_rows
        matches = stored.join(wanted, names, join_type="inner")
        found = matches["wanted"].to_numpy()
        if (places[found] >= 0).any() or len(np.unique(found)) < len(found):
            raise _CannotFillIn("the table has several rows with one of its keys")
        places[found] = matches["place"].to_numpy()
    return pa.array(places, mask=places < 0)


def _filled_in(rows: pa.Table, chunk: Chunk, dataset: lance.LanceDataset, places: pa.Array) -> pa.Table:
    """Gives each row that replaces another that row's values in the columns that it left out."""
    names = _left_out_of(chunk, columns_in(rows.schema))
    distinct = pc.unique(places.drop_null()).sort()
    if not names or not len(distinct):
        return rows
    stored = dataset.take(distinct.to_pylist(), columns=names)
    # The stored rows are put behind the given ones, and each value is then taken from one or the other.
    own = pa.array(np.arange(rows.num_rows))
    replaced = pc.add(pc.index_in(places, distinct).cast(pa.int64()), rows.num_rows)
    for name in names:
        of = rows[name].type
        parts = [*rows[name].chunks, *stored[name].chunks]
        # pyarrow cannot always join dictionaries.
        is_dictionary = pa.types.is_dictionary(of)
        both = pa.chunked_array([part.dictionary_decode() for part in parts] if is_dictionary else parts)
        values = both.take(pc.if_else(chunk.absent[name], replaced, own) if name in chunk.absent else replaced)
        values = values.dictionary_encode().cast(of) if is_dictionary else values
        rows = rows.set_column(rows.schema.get_field_index(name), name, values)
    return rows
