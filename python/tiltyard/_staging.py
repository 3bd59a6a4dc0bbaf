"""Writes the files of the common jobs with pylance, committing nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import lance
import pyarrow as pa
from lance.file import LanceFileReader
from lance.optimize import Compaction

from tiltyard import _roaring
from tiltyard._bitmaps import bitmaps_of
from tiltyard._history import Snapshot
from tiltyard._input import Chunk
from tiltyard._keys import key_columns, keys_of
from tiltyard._lance_input import check_has_no_null_struct, feed
from tiltyard._outcomes import BadInput, Invalid
from tiltyard._pylance import check_file_version, misuses_indices
from tiltyard._schemas import check_all_have_types, columns_in
from tiltyard._source import Source
from tiltyard._staged import FEW_ROWS, Counted, put_staged
from tiltyard._table_base import Settings
from tiltyard.service_pb2 import StagedTransaction

_Op = lance.LanceOperation
ROWS_PER_FRAGMENT = 1024 * 1024  # Lance's own default.


class Stager:
    """Writes the files of jobs that read one version of a table. `stable_row_ids` is for one that it creates."""

    def __init__(self, head: Snapshot, settings: Settings, *, stable_row_ids: bool = False) -> None:
        self.head = head
        self._settings = settings
        self._storage = dict(settings.storage_options) or None
        self._stable_row_ids = stable_row_ids

    def open(self, tag: str | None = None) -> lance.LanceDataset:
        if self.head.version == 0:
            raise Invalid(f"there is no table at {self.head.uri}")
        return lance.dataset(self.head.uri, self.head.version if tag is None else tag, storage_options=self._storage)

    def open_to_write(self) -> lance.LanceDataset:
        check_file_version(self.head.manifest.data_format.version)
        return self.open()

    def read(self, source: Source, schema: pa.Schema) -> Iterator[Chunk]:
        """The rows in the schema's types. Through `connect`, it refuses what a row write would."""
        for chunk in source.read(columns_in(schema)):
            if self._settings.sends_rows and self.head.manifest.data_format.version == "2.0":
                check_has_no_null_struct(chunk)
            yield chunk

    def append(self, source: Source, on: Sequence[str]) -> Counted:
        if self.head.version == 0:
            return self.overwrite(source, None)
        dataset = self.open_to_write()
        schema, fragments, keys = dataset.schema, [], []

        def rows_of(chunk: Chunk) -> pa.Table:
            if on:
                keys.append(key_columns(chunk.rows, on, allow_nulls=not self._settings.sends_rows))
            return chunk.rows

        # Columns that are left out are not written, since not every file version can store a null of every type.
        for names, chunks in groupby(self.read(source, schema), lambda chunk: set(chunk.rows.column_names)):
            part = pa.schema([field for field in schema if field.name in names or not field.nullable])
            fragments += self._write(part, map(rows_of, chunks), dataset)
        source.keep_by(lambda: self._read_back(fragments))
        counts = {"inserted": sum(fragment.physical_rows for fragment in fragments)}
        if not on:
            return Counted(fragments, self.head, counts=counts)
        # The rows go in as an Update, because an Append cannot carry inserted keys.
        insert = _Op.Update(new_fragments=fragments, update_mode="rewrite_rows")
        return Counted(insert, self.head, inserted_keys=keys_of(dataset, pa.concat_tables(keys), on), counts=counts)

    def overwrite(self, source: Source, schema: pa.Schema | None) -> Counted:
        if schema is None and not source.start:
            raise BadInput("there are no rows to take the columns from: give a schema")
        whole = source.own_schema() if schema is None else schema
        return self.replace_all(whole, (chunk.rows for chunk in self.read(source, whole)), source)

    def replace_all(self, schema: pa.Schema, tables: Iterable[pa.Table], source: Source | None = None) -> Counted:
        """Creates the table if there is none. `tables` have the schema's types, and may use a `source` up."""
        if self._settings.sends_rows or self.head.version:
            check_all_have_types(schema)
        version = self.head.manifest.data_format.version
        check_file_version(version)
        # Through `connect`, a table is made alike whether its first rows were sent or staged.
        is_made_as_by_rows = self._settings.sends_rows and not self.head.version
        # The mode "create" would raise if another worker has made the table by now. The commit
        # reports that as a conflict instead, which is retried.
        made = self._write(
            schema,
            tables,
            self.head.uri,
            mode="overwrite",
            return_transaction=True,
            data_storage_version="2.1" if is_made_as_by_rows else version or None,
        ).operation
        if source:
            source.keep_by(lambda: self._read_back(made.fragments))
        staged = StagedTransaction()
        put_staged(staged, made, self.head)
        if is_made_as_by_rows:
            staged.file_version = "2.1"
            staged.transaction.overwrite.config_upsert_values["tiltyard.upkeep"] = "on"
        counts = {"inserted": sum(f.physical_rows for f in made.fragments), "deleted": self.head.rows or 0}
        return Counted(staged, stable_row_ids=self._stable_row_ids and not self.head.version, counts=counts)

    def delete(self, where: str) -> Counted:
        if where.strip().lower() == "true":  # Lance does not scan for this either.
            everything = _Op.Delete([], [f.fragment_id for f in self.open().get_fragments()], where)
            return Counted(everything, self.head, counts={"deleted": self.head.rows or 0})
        dataset = self.open_to_write()
        scan = dataset.scanner(columns=[], filter=where, with_row_address=True, use_scalar_index=not misuses_indices())
        return self._delete(dataset, bitmaps_of(batch["_rowaddr"] for batch in scan.to_batches()), where)

    def delete_keys(self, source: Source) -> Counted:
        source.keep_on_disk()
        dataset = self.open_to_write()
        chunks = list(source.read(columns_in(dataset.schema)))
        names = list({name: None for chunk in chunks for name in chunk.rows.column_names})
        keys = pa.concat_tables(key_columns(chunk.rows, names) for chunk in chunks)
        keys_of(dataset, keys.slice(0, 0), names)  # It refuses what cannot be a key.
        scan = dataset.scanner(columns=names, with_row_address=True, batch_size=ROWS_PER_FRAGMENT)
        found = (pa.table(batch).join(keys, names, join_type="left semi") for batch in scan.to_batches())
        return self._delete(dataset, bitmaps_of(rows["_rowaddr"].combine_chunks() for rows in found), "")

    def _delete(self, dataset: lance.LanceDataset, bitmaps: dict[int, bytes], where: str) -> Counted:
        sizes = {fragment: _roaring.size_of(bitmap) for fragment, bitmap in bitmaps.items()}
        counts = {"deleted": sum(sizes.values())}
        if counts["deleted"] <= FEW_ROWS:
            rows = [fragment << 32 | offset for fragment in bitmaps for offset in _roaring.decode(bitmaps[fragment])]
            return Counted(_Op.Delete([], [], where), self.head, affected_rows=rows, counts=counts)
        whole = [fragment for fragment in bitmaps if sizes[fragment] == dataset.get_fragment(fragment).count_rows()]
        for fragment in whole:
            del bitmaps[fragment]
        return Counted(_Op.Delete([], whole, where), self.head, affected_rows=bitmaps, counts=counts)

    def compact(self, options: Mapping[str, Any]) -> Counted | None:
        """For a table without indices. It needs no view, so nothing is copied on S3 and no id is reserved."""
        if self.head.version == 0:
            return None
        dataset = self.open_to_write()
        tasks = Compaction.plan(dataset, dict(options)).tasks
        if not tasks:
            return None
        # Only Lance's own task can carry row ids and blobs over. Elsewhere it is avoided, because
        # it reserves fragment ids as a stock writer, and so has to win a race against the server.
        if self.head.stable_row_ids or any("lance-encoding:blob" in f.metadata for f in self.head.manifest.fields):
            return Counted([task.execute(dataset) for task in tasks], self.head)
        limits = {name: options[name] for name in ("max_rows_per_group", "max_bytes_per_file") if options.get(name)}
        limits["max_rows_per_file"] = options.get("target_rows_per_fragment") or ROWS_PER_FRAGMENT
        groups = []
        for task in tasks:
            old = [dataset.get_fragment(fragment.id) for fragment in task.fragments]
            scan = dataset.scanner(fragments=old, scan_in_order=True, batch_size=options.get("batch_size"))
            new = self._write(dataset.schema, (pa.table(batch) for batch in scan.to_batches()), dataset, **limits)
            groups.append(_Op.RewriteGroup(task.fragments, new))
        return Counted(_Op.Rewrite(groups, []), self.head, keeps_row_order=True)

    def _write(self, schema: pa.Schema, tables: Iterable[pa.Table], target: Any, **options: Any) -> Any:
        write = lance.fragment.write_fragments
        return feed(lambda rows: write(rows, target, storage_options=self._storage, **options), schema, tables)

    def _read_back(self, fragments: Iterable[lance.FragmentMetadata]) -> Iterator[Chunk]:
        for fragment in fragments:
            file = LanceFileReader(f"{self.head.uri}/data/{fragment.files[0].path}", self._storage)
            yield from (Chunk(pa.Table.from_batches([batch])) for batch in file.read_all().to_batches())
