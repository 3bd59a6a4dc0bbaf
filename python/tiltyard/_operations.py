"""Turns pylance's operations into Lance's messages, for which pylance has no serializer.

Objects are known by their class names and attributes, so Lance need not be imported. An attribute
that is set but not known here is refused: leaving it out could change what the operation means.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tiltyard import _roaring
from tiltyard._outcomes import Invalid
from tiltyard._pylance import check_file_version
from tiltyard.service_pb2 import StagedTransaction
from tiltyard.table_pb2 import DataFile, DataFragment, DataOverlayFile, DeletionFile, IndexMetadata
from tiltyard.transaction_pb2 import KeyExistenceFilter, Update, UpdateMap

_DELETION_TYPES = {"array": DeletionFile.ARROW_ARRAY, "bitmap": DeletionFile.BITMAP}
_UPDATE_MODES = {
    "": Update.REWRITE_ROWS,
    "rewrite_rows": Update.REWRITE_ROWS,
    "rewrite_columns": Update.REWRITE_COLUMNS,
}
_ROW_METADATA = {
    "row_id_meta": "inline_row_ids",
    "created_at_version_meta": "inline_created_at_versions",
    "last_updated_at_version_meta": "inline_last_updated_at_versions",
}


class Parts:
    """The attributes of one of pylance's objects, or the members of its JSON form.

    Entering gives a function that takes one by name. Leaving raises `Invalid` if any that is set was not taken.
    """

    def __init__(self, source: Any) -> None:
        self._source = source
        self._left = dict(source if isinstance(source, dict) else vars(source))

    def __enter__(self) -> Callable[..., Any]:
        return self._left.pop

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and any(self._left.values()):
            unknown = [name for name, value in self._left.items() if value]
            raise Invalid(f"unsupported: {', '.join(unknown)} of {type(self._source).__name__}")


def put_operation(staged: StagedTransaction, operation: Any) -> None:
    name = type(operation).__name__
    if name not in _OPERATIONS:
        raise TypeError(f"cannot commit an object of type {name}")
    field, put = _OPERATIONS[name]
    message = getattr(staged.transaction, field)
    message.SetInParent()
    with Parts(operation) as take:
        put(message, take)
        if name == "Rewrite" and (entry := take("frag_reuse_index", None)):
            _put_index(staged.reuse_entry, entry)


def put_fragments(messages: Any, fragments: Iterable[Any]) -> None:
    for fragment in fragments:
        _put_fragment(messages.add(), fragment)


def _put_fragment(message: DataFragment, fragment: Any) -> None:
    with Parts(fragment) as take:
        message.id = take("id")
        message.physical_rows = take("physical_rows") or 0
        for file in take("files"):
            _put_file(message.files.add(), file)
        if deletions := take("deletion_file", None):
            _put_deletions(message.deletion_file, deletions)
        for overlay in take("overlays", None) or ():
            _put_overlay(message.overlays.add(), overlay)
        for name, field in _ROW_METADATA.items():
            if metadata := take(name, None):
                with Parts(metadata if isinstance(metadata, dict) else json.loads(metadata.json())) as take_form:
                    setattr(message, field, bytes(take_form("Inline", None) or take_form("inline", b"")))


def _put_file(message: DataFile, file: Any) -> None:
    with Parts(file) as take:
        message.path = take("_path", None) or take("path", "")
        message.fields.extend(take("fields"))
        message.column_indices.extend(take("column_indices", ()))
        message.file_major_version = take("file_major_version", 0)
        message.file_minor_version = take("file_minor_version", 0)
        message.file_size_bytes = take("file_size_bytes", None) or 0
        _put_base(message, take("base_id", None))
    if message.file_major_version == 2:
        check_file_version(f"2.{message.file_minor_version}")


def _put_overlay(message: DataOverlayFile, overlay: Any) -> None:
    with Parts(overlay) as take:
        _put_file(message.data_file, take("data_file"))
        message.committed_version = take("committed_version", None) or 0
        if isinstance(overlay, dict):  # The JSON form has its bitmaps encoded.
            with Parts(take("coverage")) as take_form:
                shared, per_field = take_form("Shared", None), take_form("PerField", ())
        else:
            offsets = list(take("offsets"))
            is_per_field = bool(offsets) and isinstance(offsets[0], Iterable)
            shared = None if is_per_field else _overlaid(offsets)
            per_field = map(_overlaid, offsets)
        if shared is None:
            message.field_coverage.offset_bitmaps.extend(map(bytes, per_field))
        else:
            message.shared_offset_bitmap = bytes(shared)


def _overlaid(offsets: Iterable[int]) -> bytes:
    offsets = list(offsets)
    if len(set(offsets)) < len(offsets):
        raise Invalid("an overlay names an offset twice, which would put each later value on the wrong row")
    return _roaring.encode(offsets)


def _put_key_filter(message: KeyExistenceFilter, keys: Any) -> None:
    """The object is a native one, so its attributes cannot be listed."""
    message.field_ids.extend(keys.field_ids)
    payload = keys.payload
    if keys.kind == "bloom":
        message.bloom.bitmap, message.bloom.num_bits = bytes(payload), 8 * len(payload)
        message.bloom.number_of_items, message.bloom.probability = keys.number_of_items, keys.probability
    elif keys.kind == "exact" and not isinstance(payload, bytes):
        message.exact.key_hashes.extend(payload)
        message.exact.SetInParent()
    else:
        raise Invalid(f"unsupported: an inserted_rows_filter of the kind {keys.kind!r}")


def _put_deletions(message: DeletionFile, file: Any) -> None:
    with Parts(file if isinstance(file, dict) else file.asdict()) as take:
        message.file_type = _DELETION_TYPES[take("file_type")]
        message.read_version = take("read_version")
        message.id = take("id")
        message.num_deleted_rows = take("num_deleted_rows", None) or 0
        _put_base(message, take("base_id", None))


def _put_base(message: DataFile | DeletionFile | IndexMetadata, base_id: int | None) -> None:
    if base_id is not None:
        message.base_id = base_id


def _put_fields(message: Any, schema: Any) -> dict[str, bytes]:
    """Adds the schema's fields to `message`, and returns its metadata.

    They come from the schema's pickled form, the only one in which pylance gives out every part of a field.
    """
    metadata, *fields = schema.__reduce__()[1]
    for field in fields:
        message.schema.add().ParseFromString(bytes(field))
    return {key: bytes(value) for key, value in json.loads(metadata).items()}


def _put_index(message: IndexMetadata, index: Any) -> None:
    with Parts(index) as take:
        message.uuid.uuid = uuid.UUID(take("uuid")).bytes
        message.name = take("name")
        message.fields.extend(take("fields"))
        message.dataset_version = take("dataset_version")
        message.fragment_bitmap = _roaring.encode(take("fragment_ids"))
        message.index_version = take("index_version")
        if created_at := take("created_at"):
            message.created_at = int(created_at.timestamp() * 1000)
        message.covering_fields.extend(take("covering_fields", None) or ())
        for file in take("files", None) or ():
            with Parts(file) as take_part:
                message.files.add(path=take_part("path"), size_bytes=take_part("size_bytes"))
        if details := take("index_details", None):
            message.index_details.type_url, message.index_details.value = details
        _put_base(message, take("base_id"))


def _put_edits(message: UpdateMap, edits: Any) -> None:
    if edits is None:
        return
    with Parts(edits) as take:
        message.SetInParent()
        message.replace = take("replace")
        for key, value in take("updates").items():
            message.update_entries.add(key=key, value=value)


_Take = Callable[..., Any]


def _append(message: Any, take: _Take) -> None:
    put_fragments(message.fragments, take("fragments"))


def _delete(message: Any, take: _Take) -> None:
    put_fragments(message.updated_fragments, take("updated_fragments"))
    message.deleted_fragment_ids.extend(take("deleted_fragment_ids"))
    message.predicate = take("predicate")


def _overwrite(message: Any, take: _Take) -> None:
    put_fragments(message.fragments, take("fragments"))
    message.schema_metadata.update(_put_fields(message, take("new_schema")))


def _update(message: Any, take: _Take) -> None:
    message.removed_fragment_ids.extend(take("removed_fragment_ids"))
    put_fragments(message.updated_fragments, take("updated_fragments"))
    put_fragments(message.new_fragments, take("new_fragments"))
    message.fields_modified.extend(take("fields_modified"))
    message.fields_for_preserving_frag_bitmap.extend(take("fields_for_preserving_frag_bitmap"))
    message.update_mode = _UPDATE_MODES[take("update_mode")]
    message.updated_fragment_offset_bitmaps.update(take("updated_fragment_offsets", None) or {})
    if (keys := take("inserted_rows_filter", None)) is not None:
        _put_key_filter(message.inserted_rows, keys)


def _merge(message: Any, take: _Take) -> None:
    put_fragments(message.fragments, take("fragments"))
    message.schema_metadata.update(_put_fields(message, take("schema")))
    message.preserves_nullability = take("preserves_nullability", False)


def _project(message: Any, take: _Take) -> None:
    _put_fields(message, take("schema"))
    message.preserves_nullability = take("preserves_nullability", False)


def _restore(message: Any, take: _Take) -> None:
    message.version = take("version")


def _rewrite(message: Any, take: _Take) -> None:
    for group in take("groups"):
        with Parts(group) as take_side:
            sides = message.groups.add()
            put_fragments(sides.old_fragments, take_side("old_fragments"))
            put_fragments(sides.new_fragments, take_side("new_fragments"))
    for index in take("rewritten_indices"):
        with Parts(index) as take_part:
            remapped = message.rewritten_indices.add(new_index_version=take_part("new_index_version"))
            remapped.old_id.uuid = uuid.UUID(take_part("old_id")).bytes
            remapped.new_id.uuid = uuid.UUID(take_part("new_id")).bytes
            remapped.new_index_details.type_url = take_part("new_details_type_url")
            remapped.new_index_details.value = take_part("new_details_value")


def _create_index(message: Any, take: _Take) -> None:
    for name in ("new_indices", "removed_indices"):
        for index in take(name):
            _put_index(getattr(message, name).add(), index)


def _data_replacement(message: Any, take: _Take) -> None:
    for group in take("replacements"):
        with Parts(group) as take_part:
            _put_file(message.replacements.add(fragment_id=take_part("fragment_id")).new_file, take_part("new_file"))


def _data_overlay(message: Any, take: _Take) -> None:
    for group in take("groups"):
        with Parts(group) as take_part:
            overlays = message.groups.add(fragment_id=take_part("fragment_id")).overlays
            for overlay in take_part("overlays"):
                _put_overlay(overlays.add(), overlay)


def _update_config(message: Any, take: _Take) -> None:
    for name in ("config_updates", "table_metadata_updates", "schema_metadata_updates"):
        _put_edits(getattr(message, name), take(name))
    for field_id, edits in (take("field_metadata_updates") or {}).items():
        _put_edits(message.field_metadata_updates[field_id], edits)


_OPERATIONS: Mapping[str, tuple[str, Callable[[Any, _Take], None]]] = {
    "Append": ("append", _append),
    "CreateIndex": ("create_index", _create_index),
    "DataOverlay": ("data_overlay", _data_overlay),
    "DataReplacement": ("data_replacement", _data_replacement),
    "Delete": ("deletion", _delete),
    "Merge": ("merge", _merge),
    "Overwrite": ("overwrite", _overwrite),
    "Project": ("project", _project),
    "Restore": ("restore", _restore),
    "Rewrite": ("rewrite", _rewrite),
    "Update": ("update", _update),
    "UpdateConfig": ("update_config", _update_config),
}
