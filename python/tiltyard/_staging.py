"""Writes the files of the common jobs with pylance, committing nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import lance
import pyarrow as pa
from lance.optimize import Compaction

from tiltyard import _roaring
from tiltyard._bitmaps import bitmaps_of
from tiltyard._casts import columns_of, fit
from tiltyard._history import Snapshot
from tiltyard._keys import keys_of
from tiltyard._outcomes import Invalid
from tiltyard._staged import FEW_ROWS, Staged

_Op = lance.LanceOperation
_ROWS_PER_FRAGMENT = 1024 * 1024  # Lance's own default.


class Stager:
    """Writes the files of jobs that read one version of a table."""

    def __init__(self, head: Snapshot, storage_options: Mapping[str, str] | None) -> None:
        self._head = head
        self._storage = dict(storage_options) if storage_options else None
        #: What the last job would do to the table's rows, under the names that a receipt has.
        self.counts: dict[str, int] = {}

    def fit(self, rows: pa.Table) -> pa.Table:
        return fit(rows, columns_of(self._head.manifest.fields))

    def append(self, rows: pa.Table, on: str | Sequence[str] | None, stable_row_ids: bool) -> Staged:
        self.counts = {"inserted": rows.num_rows}
        if self._head.version == 0:
            return self._create(rows, stable_row_ids)
        dataset = self.open()
        if on is None:
            return Staged(self._write(rows, dataset), self._head)
        # The rows go in as an Update, because an Append cannot carry inserted keys.
        keys = keys_of(dataset, rows, on)
        insert = _Op.Update(new_fragments=self._write(rows, dataset), update_mode="rewrite_rows")
        return Staged(insert, self._head, inserted_keys=keys)

    def delete(self, where: str) -> Staged:
        dataset = self.open()
        if where.strip().lower() == "true":  # Lance does not scan for this either.
            self.counts = {"deleted": self._head.rows or 0}
            return Staged(_Op.Delete([], [f.fragment_id for f in dataset.get_fragments()], where), self._head)
        scan = dataset.scanner(columns=[], filter=where, with_row_address=True)
        return self._delete(dataset, bitmaps_of(batch["_rowaddr"] for batch in scan.to_batches()), where)

    def delete_keys(self, keys: pa.Table) -> Staged:
        dataset = self.open()
        names = keys.column_names
        keys_of(dataset, keys, names)  # It refuses what cannot be a key.
        keys = keys.cast(pa.schema([dataset.schema.field(name) for name in names]))
        scan = dataset.scanner(columns=names, with_row_address=True, batch_size=_ROWS_PER_FRAGMENT)
        found = (pa.table(batch).join(keys, names, join_type="left semi") for batch in scan.to_batches())
        return self._delete(dataset, bitmaps_of(rows["_rowaddr"].combine_chunks() for rows in found), "")

    def _delete(self, dataset: lance.LanceDataset, bitmaps: dict[int, bytes], where: str) -> Staged:
        counts = {fragment: _roaring.size_of(bitmap) for fragment, bitmap in bitmaps.items()}
        self.counts = {"deleted": sum(counts.values())}
        if sum(counts.values()) <= FEW_ROWS:
            rows = [fragment << 32 | offset for fragment in bitmaps for offset in _roaring.decode(bitmaps[fragment])]
            return Staged(_Op.Delete([], [], where), self._head, affected_rows=rows)
        whole = [fragment for fragment in bitmaps if counts[fragment] == dataset.get_fragment(fragment).count_rows()]
        for fragment in whole:
            del bitmaps[fragment]
        return Staged(_Op.Delete([], whole, where), self._head, affected_rows=bitmaps)

    def upsert(self, rows: pa.Table, on: str | Sequence[str], stable_row_ids: bool) -> Staged:
        names = [on] if isinstance(on, str) else list(on)
        keyed = rows.select(names).drop_null()
        if keyed.group_by(names).aggregate([]).num_rows < keyed.num_rows:
            raise ValueError(f"the rows repeat a value of the key {names}")
        self.counts = {"inserted": rows.num_rows}
        if self._head.version == 0:
            return self._create(rows, stable_row_ids)
        dataset = self.open()
        keys = keys_of(dataset, rows, names)
        merge = dataset.merge_insert(names).when_matched_update_all().when_not_matched_insert_all()
        transaction, counts = merge.execute_uncommitted(rows)
        self.counts = {"inserted": counts["num_inserted_rows"], "updated": counts["num_updated_rows"]}
        return Staged(transaction, self._head, inserted_keys=keys)

    def compact(self, options: Mapping[str, Any]) -> Staged | None:
        if self._head.version == 0:
            return None
        dataset = self.open()
        tasks = Compaction.plan(dataset, dict(options)).tasks
        if not tasks:
            return None
        # Only Lance's own task can carry row ids and blobs over. Elsewhere it is avoided, because
        # it reserves fragment ids as a stock writer, and so has to win a race against the server.
        if self._head.stable_row_ids or any("lance-encoding:blob" in f.metadata for f in self._head.manifest.fields):
            return Staged([task.execute(dataset) for task in tasks], self._head)
        rows_per_file = options.get("target_rows_per_fragment") or _ROWS_PER_FRAGMENT
        groups = []
        for task in tasks:
            old = task.fragments
            scan = dataset.scanner(fragments=[dataset.get_fragment(f.id) for f in old], scan_in_order=True)
            groups.append(
                _Op.RewriteGroup(old, self._write(scan.to_reader(), dataset, max_rows_per_file=rows_per_file))
            )
        return Staged(_Op.Rewrite(groups, []), self._head, keeps_row_order=True)

    def _create(self, rows: pa.Table, stable_row_ids: bool) -> Staged:
        # The mode "create" would raise if another worker has made the table by now. The commit
        # reports that as a conflict instead, which is retried.
        made = self._write(rows, self._head.uri, mode="overwrite", return_transaction=True)
        return Staged(made.operation, 0, stable_row_ids=stable_row_ids)

    def open(self) -> lance.LanceDataset:
        if self._head.version == 0:
            raise Invalid(f"there is no table at {self._head.uri}")
        return lance.dataset(self._head.uri, version=self._head.version, storage_options=self._storage)

    def _write(self, rows: Any, target: lance.LanceDataset | str, **options: Any) -> Any:
        return lance.fragment.write_fragments(rows, target, storage_options=self._storage, **options)
