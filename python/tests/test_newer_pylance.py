"""What pylance has gained since the release that the tests have, on objects that stand in for its own."""

from __future__ import annotations

import json
import uuid
from types import SimpleNamespace
from typing import Any

import pytest

import tiltyard
from harness import request_for
from tiltyard import _roaring
from tiltyard.service_pb2 import StagedTransaction


def made(kind: str, /, **attributes: Any) -> Any:
    return type(kind, (SimpleNamespace,), {})(**attributes)


def message_of(operation: Any) -> StagedTransaction:
    return request_for(tiltyard.Staged(operation, 1)).transactions[0]


def file(path: str) -> Any:
    return made("DataFile", _path=path, fields=[0, 1], column_indices=[0, 1], file_major_version=2)


def fragment(**attributes: Any) -> Any:
    return made("FragmentMetadata", id=3, physical_rows=9, files=[file("a.lance")], **attributes)


def index(**attributes: Any) -> Any:
    known = {"name": "i", "fields": [0, 1], "dataset_version": 1, "fragment_ids": {3}, "index_version": 1}
    return made("Index", uuid=str(uuid.UUID(int=7)), created_at=None, base_id=None, **known, **attributes)


def update(**attributes: Any) -> Any:
    lists = ["removed_fragment_ids", "updated_fragments", "new_fragments", "fields_modified"]
    empty: dict[str, Any] = {name: [] for name in [*lists, "fields_for_preserving_frag_bitmap", "compacted_sstables"]}
    return made("Update", update_mode="rewrite_rows", mem_wal_dir_id=None, **empty, **attributes)


def test_row_stamps_in_either_case() -> None:
    def meta(form: str, *values: int) -> Any:
        return SimpleNamespace(json=lambda: json.dumps({form: values}))

    metas = {"row_id_meta": meta("Inline", 1), "created_at_version_meta": meta("inline", 2, 3)}
    (found,) = message_of([fragment(**metas, overlays=[])]).transaction.append.fragments
    assert (found.inline_row_ids, found.inline_created_at_versions) == (b"\1", b"\2\3")
    with pytest.raises(tiltyard.Invalid, match="unsupported: external"):
        message_of([fragment(created_at_version_meta=meta("external", 1))])


def test_an_index_with_its_files_and_covering_fields() -> None:
    segment = index(files=[made("IndexFile", path="index.idx", size_bytes=12)], covering_fields=[1], metadata={})
    (found,) = message_of(
        made("CreateIndex", new_indices=[segment], removed_indices=[])
    ).transaction.create_index.new_indices
    assert ([(one.path, one.size_bytes) for one in found.files], [*found.covering_fields]) == ([("index.idx", 12)], [1])
    rewrite = made("Rewrite", groups=[], rewritten_indices=[], frag_reuse_index=segment)
    assert message_of(rewrite).reuse_entry == found
    with pytest.raises(tiltyard.Invalid, match="unsupported: clustering_id of Index"):
        message_of(made("CreateIndex", new_indices=[index(clustering_id=4)], removed_indices=[]))


def test_overlays_on_a_fragment_and_as_an_operation() -> None:
    one, two = _roaring.encode([1, 4]), _roaring.encode([2])
    overlays = [
        made("DataOverlayFile", data_file=file("dense.lance"), offsets=[4, 1], committed_version=5),
        made("DataOverlayFile", data_file=file("sparse.lance"), offsets=[[1, 4], {2}], committed_version=None),
        {"data_file": file("dense.lance"), "coverage": {"Shared": list(one)}, "committed_version": 5},
        {"data_file": file("sparse.lance"), "coverage": {"PerField": [list(one), list(two)]}, "committed_version": 0},
    ]
    found = message_of([fragment(overlays=overlays)]).transaction.append.fragments[0].overlays
    assert (found[0].shared_offset_bitmap, found[0].committed_version) == (one, 5)
    assert ([*found[1].field_coverage.offset_bitmaps], found[1].data_file.path) == ([one, two], "sparse.lance")
    assert found[2:] == found[:2]

    groups = [made("DataOverlayGroup", fragment_id=3, overlays=overlays[:2])]
    (group,) = message_of(made("DataOverlay", groups=groups)).transaction.data_overlay.groups
    assert (group.fragment_id, list(group.overlays)) == (3, found[:2])
    with pytest.raises(tiltyard.Invalid, match="an offset twice"):
        message_of([fragment(overlays=[made("DataOverlayFile", data_file=file("a"), offsets=[1, 1])])])


def test_the_filter_of_inserted_keys() -> None:
    def found(kind: str, payload: Any) -> Any:
        keys = made("InsertedRowsFilter", field_ids=[0], kind=kind, payload=payload, number_of_items=8, probability=0.5)
        return message_of(update(inserted_rows_filter=keys)).transaction.update.inserted_rows

    bloom = found("bloom", bytes(32)).bloom
    assert (bloom.bitmap, bloom.num_bits, bloom.number_of_items, bloom.probability) == (bytes(32), 256, 8, 0.5)
    assert (found("exact", [2**63]).exact.key_hashes, found("exact", []).WhichOneof("data")) == ([2**63], "exact")
    assert not message_of(update(inserted_rows_filter=None)).transaction.update.HasField("inserted_rows")
    with pytest.raises(tiltyard.Invalid, match="of the kind 'cuckoo'"):
        found("cuckoo", b"")
