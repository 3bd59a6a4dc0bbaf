"""Private views, on which stock pylance can run any operation without committing to the table.

A view is a folder in the table with one manifest: a copy of a version, whose files are marked as lying under
the table. Lance commits to the view. Its new files are then moved into the table, and its own record of the
transaction is submitted. So no operation has to be translated.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from typing import Any

import lance
from google.protobuf.message import Message

from tiltyard._folders import Folder
from tiltyard._history import Snapshot
from tiltyard._outcomes import Failed, Unsupported
from tiltyard._view_commits import ViewCommit, transaction_of
from tiltyard.service_pb2 import StagedTransaction
from tiltyard.table_pb2 import IndexSection, Manifest
from tiltyard.transaction_pb2 import Transaction

_TABLE_BASE_ID = 1
_BASE_PATHS_FLAG = 16
#: The position of the manifest in its file, the format's version, and a magic.
_FOOTER = struct.Struct("<QHH4s")


class View:
    """A context manager, which removes the view's folder. `head` must list its fragments.

    `reserved` are the ids that a compaction may give its fragments. `hides_indices` keeps pylance from answering
    the job's filters through indices.
    """

    def __init__(
        self, head: Snapshot, name: str, storage_options: Mapping[str, str], *, reserved: range, hides_indices: bool
    ) -> None:
        if head.manifest.base_paths:
            raise Unsupported("bases and clones, whose files may lie outside the server's root")
        self.head = head
        self._reserved = reserved
        self._hides_indices = hides_indices
        self._storage = dict(storage_options) or None
        self._table = Folder(head.uri, storage_options)
        self._path = f"_views/{name}.lance"
        self._first_manifest = f"_versions/{2**64 - 1 - head.version:020}.manifest"

    def __enter__(self) -> View:
        self._table.write(f"{self._path}/{self._first_manifest}", self._manifest_file())
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # Upkeep removes what is left.
            self._table.remove(self._path)

    def open(self) -> lance.LanceDataset:
        return lance.dataset(f"{self._table.uri}/{self._path}", storage_options=self._storage)

    def finish(self) -> StagedTransaction | None:
        """Moves the new files into the table, and returns what commits them. None if Lance changed nothing."""
        files = self._table.sizes_under(self._path)
        # Upkeep removes a view's manifests before its other files, so this look has to come second.
        manifests = {f"_versions/{name}" for name in self._table.sizes_under(f"{self._path}/_versions")}
        if self._first_manifest not in manifests or not manifests <= files.keys():
            raise Failed("the job's lease has lapsed, and upkeep has removed its files: run it again")
        later = sorted(path for path in manifests if path.endswith(".manifest") and path != self._first_manifest)
        staged = transaction_of([self._read_commit(path) for path in reversed(later)], self.head, self._reserved)
        if staged is None:
            return None
        for part in _parts_with_a_base(staged):
            if part.base_id == _TABLE_BASE_ID:
                part.ClearField("base_id")
        new = [path for path in files if path.startswith(("data/", "_deletions/", "_indices/"))]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda path: self._table.move(f"{self._path}/{path}", path, files[path]), new))
        return staged

    def _manifest_file(self) -> bytes:
        manifest = deepcopy(self.head.manifest)
        indices = IndexSection(indices=() if self._hides_indices else self.head.indices)
        for part in (*_parts_with_a_base(manifest), *indices.indices):
            part.base_id = _TABLE_BASE_ID
        manifest.base_paths.add(id=_TABLE_BASE_ID, is_dataset_root=True, path=self._table.uri)
        manifest.reader_feature_flags |= _BASE_PATHS_FLAG
        manifest.writer_feature_flags |= _BASE_PATHS_FLAG
        if self._reserved:
            manifest.max_fragment_id = self._reserved.start - 1
        for name in ("transaction_file", "transaction_section", "index_section"):
            manifest.ClearField(name)
        for key in [key for key in manifest.config if key.startswith("lance.auto_cleanup.")]:
            del manifest.config[key]
        front = b""
        if indices.indices:
            manifest.index_section, front = 0, _section(indices)
        return front + _section(manifest) + _FOOTER.pack(len(front), 0, 2, b"LANC")

    def _read_commit(self, path: str) -> ViewCommit:
        file = self._table.read(f"{self._path}/{path}")
        manifest = Manifest.FromString(_section_at(file, _FOOTER.unpack(file[-_FOOTER.size :])[0]))
        if manifest.HasField("transaction_section"):
            transaction = _section_at(file, manifest.transaction_section)
        else:
            transaction = self._table.read(f"{self._path}/_transactions/{manifest.transaction_file}")
        indices = _section_at(file, manifest.index_section) if manifest.HasField("index_section") else b""
        return ViewCommit(Transaction.FromString(transaction), IndexSection.FromString(indices).indices)


def _section(message: Message) -> bytes:
    encoded = message.SerializeToString()
    return struct.pack("<I", len(encoded)) + encoded


def _section_at(file: bytes, position: int) -> bytes:
    (size,) = struct.unpack_from("<I", file, position)
    return file[position + 4 : position + 4 + size]


def _parts_with_a_base(message: Message) -> Iterator[Any]:
    """Every data file, deletion file and index segment in a message."""
    if "base_id" in message.DESCRIPTOR.fields_by_name:
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for part in [value] if isinstance(value, Message) else value:
                yield from _parts_with_a_base(part)
