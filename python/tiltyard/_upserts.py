"""Stages an upsert, as whole rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiltyard._casts import Columns, check_nulls, columns_in, padded
from tiltyard._input import Chunk
from tiltyard._keys import Keep, key_columns, keys_of, rows_to_keep
from tiltyard._outcomes import BadInput, Unsupported
from tiltyard._pylance import misuses_indices
from tiltyard._source import Source
from tiltyard._staged import Counted
from tiltyard._staging import Stager, feed

_ROWS_PER_SCAN = 1 << 20


def stage_upsert(stager: Stager, source: Source, on: Sequence[str], keep: Keep, condition: str | None) -> Counted:
    source.keep_on_disk()
    dataset = stager.open_to_write() if stager.head.version else None
    schema = source.own_schema() if dataset is None else dataset.schema
    columns = columns_in(schema)
    parts, left_out = [], set[str]()
    for chunk in source.read(columns):
        parts.append(key_columns(chunk.rows, on))
        left_out.update(_left_out_of(chunk, columns))
    keys = pa.concat_tables(parts)
    kept = rows_to_keep(keys, keep)
    places = _places_in(dataset, keys) if dataset is not None and left_out else None
    # A blob cannot be read back as a value, so Lance is left to write the other columns in place.
    blobs = [name for name in left_out if b"lance-encoding:blob" in (columns[name].metadata or {})]
    if blobs and dataset is not None:
        if stager.head.indices or any(chunk.absent for chunk in source.start):
            raise Unsupported(f'this upsert cannot keep the blob column "{blobs[0]}": give its values too')
        schema = pa.schema([field for field in schema if field.name not in blobs])

    def whole_rows() -> Iterator[pa.Table]:
        first = 0
        for chunk in source.read(columns):
            rows, count = padded(chunk.rows, schema), chunk.rows.num_rows
            if places is not None:
                rows = _filled_in(rows, chunk, dataset, places.slice(first, count))
            yield check_nulls(rows if kept is None else rows.filter(kept.slice(first, count)), schema)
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


def _places_in(dataset: lance.LanceDataset, keys: pa.Table) -> pa.Array:
    """For each key, the offset of its row among the table's live rows, or null if it has none."""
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
            raise BadInput("the table has several rows with one of these keys, so give every column")
        places[found] = matches["place"].to_numpy()
    return pa.array(places, mask=places < 0)


def _filled_in(rows: pa.Table, chunk: Chunk, dataset: lance.LanceDataset, places: pa.Array) -> pa.Table:
    """Gives each row that replaces another that row's values in the columns that it left out."""
    names = _left_out_of(chunk, columns_in(rows.schema))
    distinct = pc.unique(places.drop_null()).sort()
    if not names or not len(distinct):
        return rows
    stored = dataset.take(distinct.to_pylist(), columns=names).take(pc.index_in(places, distinct))
    count = rows.num_rows
    for name in names:
        both = pa.chunked_array([*rows[name].chunks, *stored[name].cast(rows[name].type).chunks], rows[name].type)
        values = both.take(np.arange(count) + count * np.asarray(chunk.absent.get(name, True)))
        rows = rows.set_column(rows.schema.get_field_index(name), name, values)
    return rows
