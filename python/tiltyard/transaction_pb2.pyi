from tiltyard import schema_pb2 as _schema_pb2
from tiltyard import table_pb2 as _table_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Append(_message.Message):
    __slots__ = ["fragments"]
    FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    def __init__(self, fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ...) -> None: ...

class BloomFilter(_message.Message):
    __slots__ = ["bitmap", "num_bits", "number_of_items", "probability"]
    BITMAP_FIELD_NUMBER: _ClassVar[int]
    NUMBER_OF_ITEMS_FIELD_NUMBER: _ClassVar[int]
    NUM_BITS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    bitmap: bytes
    num_bits: int
    number_of_items: int
    probability: float
    def __init__(self, bitmap: _Optional[bytes] = ..., num_bits: _Optional[int] = ..., number_of_items: _Optional[int] = ..., probability: _Optional[float] = ...) -> None: ...

class Clone(_message.Message):
    __slots__ = ["branch_name", "is_shallow", "ref_name", "ref_path", "ref_version"]
    BRANCH_NAME_FIELD_NUMBER: _ClassVar[int]
    IS_SHALLOW_FIELD_NUMBER: _ClassVar[int]
    REF_NAME_FIELD_NUMBER: _ClassVar[int]
    REF_PATH_FIELD_NUMBER: _ClassVar[int]
    REF_VERSION_FIELD_NUMBER: _ClassVar[int]
    branch_name: str
    is_shallow: bool
    ref_name: str
    ref_path: str
    ref_version: int
    def __init__(self, is_shallow: bool = ..., ref_name: _Optional[str] = ..., ref_version: _Optional[int] = ..., ref_path: _Optional[str] = ..., branch_name: _Optional[str] = ...) -> None: ...

class CreateIndex(_message.Message):
    __slots__ = ["new_indices", "removed_indices"]
    NEW_INDICES_FIELD_NUMBER: _ClassVar[int]
    REMOVED_INDICES_FIELD_NUMBER: _ClassVar[int]
    new_indices: _containers.RepeatedCompositeFieldContainer[_table_pb2.IndexMetadata]
    removed_indices: _containers.RepeatedCompositeFieldContainer[_table_pb2.IndexMetadata]
    def __init__(self, new_indices: _Optional[_Iterable[_Union[_table_pb2.IndexMetadata, _Mapping]]] = ..., removed_indices: _Optional[_Iterable[_Union[_table_pb2.IndexMetadata, _Mapping]]] = ...) -> None: ...

class DataOverlay(_message.Message):
    __slots__ = ["groups"]
    class Group(_message.Message):
        __slots__ = ["fragment_id", "overlays"]
        FRAGMENT_ID_FIELD_NUMBER: _ClassVar[int]
        OVERLAYS_FIELD_NUMBER: _ClassVar[int]
        fragment_id: int
        overlays: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataOverlayFile]
        def __init__(self, fragment_id: _Optional[int] = ..., overlays: _Optional[_Iterable[_Union[_table_pb2.DataOverlayFile, _Mapping]]] = ...) -> None: ...
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[DataOverlay.Group]
    def __init__(self, groups: _Optional[_Iterable[_Union[DataOverlay.Group, _Mapping]]] = ...) -> None: ...

class DataReplacement(_message.Message):
    __slots__ = ["replaced_offset_bitmaps", "replacements"]
    class Group(_message.Message):
        __slots__ = ["fragment_id", "new_file"]
        FRAGMENT_ID_FIELD_NUMBER: _ClassVar[int]
        NEW_FILE_FIELD_NUMBER: _ClassVar[int]
        fragment_id: int
        new_file: _table_pb2.DataFile
        def __init__(self, fragment_id: _Optional[int] = ..., new_file: _Optional[_Union[_table_pb2.DataFile, _Mapping]] = ...) -> None: ...
    class ReplacedOffsetBitmapsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    REPLACED_OFFSET_BITMAPS_FIELD_NUMBER: _ClassVar[int]
    REPLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    replaced_offset_bitmaps: _containers.ScalarMap[int, bytes]
    replacements: _containers.RepeatedCompositeFieldContainer[DataReplacement.Group]
    def __init__(self, replacements: _Optional[_Iterable[_Union[DataReplacement.Group, _Mapping]]] = ..., replaced_offset_bitmaps: _Optional[_Mapping[int, bytes]] = ...) -> None: ...

class Delete(_message.Message):
    __slots__ = ["deleted_fragment_ids", "predicate", "updated_fragments"]
    DELETED_FRAGMENT_IDS_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    deleted_fragment_ids: _containers.RepeatedScalarFieldContainer[int]
    predicate: str
    updated_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    def __init__(self, updated_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., deleted_fragment_ids: _Optional[_Iterable[int]] = ..., predicate: _Optional[str] = ...) -> None: ...

class ExactKeys(_message.Message):
    __slots__ = ["key_hashes"]
    KEY_HASHES_FIELD_NUMBER: _ClassVar[int]
    key_hashes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, key_hashes: _Optional[_Iterable[int]] = ...) -> None: ...

class FieldMetadata(_message.Message):
    __slots__ = ["metadata"]
    class MetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    METADATA_FIELD_NUMBER: _ClassVar[int]
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class KeyExistenceFilter(_message.Message):
    __slots__ = ["bloom", "exact", "field_ids"]
    BLOOM_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    FIELD_IDS_FIELD_NUMBER: _ClassVar[int]
    bloom: BloomFilter
    exact: ExactKeys
    field_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, field_ids: _Optional[_Iterable[int]] = ..., exact: _Optional[_Union[ExactKeys, _Mapping]] = ..., bloom: _Optional[_Union[BloomFilter, _Mapping]] = ...) -> None: ...

class Merge(_message.Message):
    __slots__ = ["fragments", "preserves_nullability", "schema", "schema_metadata"]
    class SchemaMetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    PRESERVES_NULLABILITY_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_METADATA_FIELD_NUMBER: _ClassVar[int]
    fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    preserves_nullability: bool
    schema: _containers.RepeatedCompositeFieldContainer[_schema_pb2.Field]
    schema_metadata: _containers.ScalarMap[str, bytes]
    def __init__(self, fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., schema: _Optional[_Iterable[_Union[_schema_pb2.Field, _Mapping]]] = ..., schema_metadata: _Optional[_Mapping[str, bytes]] = ..., preserves_nullability: bool = ...) -> None: ...

class OffsetList(_message.Message):
    __slots__ = ["values"]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[int]] = ...) -> None: ...

class Overwrite(_message.Message):
    __slots__ = ["config_upsert_values", "fragments", "initial_bases", "schema", "schema_metadata"]
    class ConfigUpsertValuesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SchemaMetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    CONFIG_UPSERT_VALUES_FIELD_NUMBER: _ClassVar[int]
    FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    INITIAL_BASES_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_METADATA_FIELD_NUMBER: _ClassVar[int]
    config_upsert_values: _containers.ScalarMap[str, str]
    fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    initial_bases: _containers.RepeatedCompositeFieldContainer[_table_pb2.BasePath]
    schema: _containers.RepeatedCompositeFieldContainer[_schema_pb2.Field]
    schema_metadata: _containers.ScalarMap[str, bytes]
    def __init__(self, fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., schema: _Optional[_Iterable[_Union[_schema_pb2.Field, _Mapping]]] = ..., schema_metadata: _Optional[_Mapping[str, bytes]] = ..., config_upsert_values: _Optional[_Mapping[str, str]] = ..., initial_bases: _Optional[_Iterable[_Union[_table_pb2.BasePath, _Mapping]]] = ...) -> None: ...

class Project(_message.Message):
    __slots__ = ["preserves_nullability", "schema"]
    PRESERVES_NULLABILITY_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    preserves_nullability: bool
    schema: _containers.RepeatedCompositeFieldContainer[_schema_pb2.Field]
    def __init__(self, schema: _Optional[_Iterable[_Union[_schema_pb2.Field, _Mapping]]] = ..., preserves_nullability: bool = ...) -> None: ...

class ReserveFragments(_message.Message):
    __slots__ = ["num_fragments"]
    NUM_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    num_fragments: int
    def __init__(self, num_fragments: _Optional[int] = ...) -> None: ...

class Restore(_message.Message):
    __slots__ = ["version"]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: int
    def __init__(self, version: _Optional[int] = ...) -> None: ...

class Rewrite(_message.Message):
    __slots__ = ["groups", "new_fragments", "old_fragments", "rewritten_indices"]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    NEW_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    OLD_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    REWRITTEN_INDICES_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[RewriteGroup]
    new_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    old_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    rewritten_indices: _containers.RepeatedCompositeFieldContainer[RewrittenIndex]
    def __init__(self, old_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., new_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., groups: _Optional[_Iterable[_Union[RewriteGroup, _Mapping]]] = ..., rewritten_indices: _Optional[_Iterable[_Union[RewrittenIndex, _Mapping]]] = ...) -> None: ...

class RewriteGroup(_message.Message):
    __slots__ = ["new_fragments", "old_fragments"]
    NEW_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    OLD_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    new_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    old_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    def __init__(self, old_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., new_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ...) -> None: ...

class RewrittenIndex(_message.Message):
    __slots__ = ["new_id", "new_index_details", "new_index_files", "new_index_version", "old_id"]
    NEW_ID_FIELD_NUMBER: _ClassVar[int]
    NEW_INDEX_DETAILS_FIELD_NUMBER: _ClassVar[int]
    NEW_INDEX_FILES_FIELD_NUMBER: _ClassVar[int]
    NEW_INDEX_VERSION_FIELD_NUMBER: _ClassVar[int]
    OLD_ID_FIELD_NUMBER: _ClassVar[int]
    new_id: _table_pb2.Uuid
    new_index_details: _table_pb2.TypedBytes
    new_index_files: _containers.RepeatedCompositeFieldContainer[_table_pb2.IndexFile]
    new_index_version: int
    old_id: _table_pb2.Uuid
    def __init__(self, old_id: _Optional[_Union[_table_pb2.Uuid, _Mapping]] = ..., new_id: _Optional[_Union[_table_pb2.Uuid, _Mapping]] = ..., new_index_details: _Optional[_Union[_table_pb2.TypedBytes, _Mapping]] = ..., new_index_version: _Optional[int] = ..., new_index_files: _Optional[_Iterable[_Union[_table_pb2.IndexFile, _Mapping]]] = ...) -> None: ...

class Transaction(_message.Message):
    __slots__ = ["append", "clone", "create_index", "data_overlay", "data_replacement", "deletion", "merge", "overwrite", "project", "read_version", "reserve_fragments", "restore", "rewrite", "tag", "transaction_properties", "update", "update_bases", "update_config", "update_mem_wal_state", "uuid"]
    class TransactionPropertiesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    APPEND_FIELD_NUMBER: _ClassVar[int]
    CLONE_FIELD_NUMBER: _ClassVar[int]
    CREATE_INDEX_FIELD_NUMBER: _ClassVar[int]
    DATA_OVERLAY_FIELD_NUMBER: _ClassVar[int]
    DATA_REPLACEMENT_FIELD_NUMBER: _ClassVar[int]
    DELETION_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    READ_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESERVE_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    REWRITE_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    UPDATE_BASES_FIELD_NUMBER: _ClassVar[int]
    UPDATE_CONFIG_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MEM_WAL_STATE_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    append: Append
    clone: Clone
    create_index: CreateIndex
    data_overlay: DataOverlay
    data_replacement: DataReplacement
    deletion: Delete
    merge: Merge
    overwrite: Overwrite
    project: Project
    read_version: int
    reserve_fragments: ReserveFragments
    restore: Restore
    rewrite: Rewrite
    tag: str
    transaction_properties: _containers.ScalarMap[str, str]
    update: Update
    update_bases: UpdateBases
    update_config: UpdateConfig
    update_mem_wal_state: UpdateMemWalState
    uuid: str
    def __init__(self, read_version: _Optional[int] = ..., uuid: _Optional[str] = ..., tag: _Optional[str] = ..., transaction_properties: _Optional[_Mapping[str, str]] = ..., append: _Optional[_Union[Append, _Mapping]] = ..., deletion: _Optional[_Union[Delete, _Mapping]] = ..., overwrite: _Optional[_Union[Overwrite, _Mapping]] = ..., create_index: _Optional[_Union[CreateIndex, _Mapping]] = ..., rewrite: _Optional[_Union[Rewrite, _Mapping]] = ..., merge: _Optional[_Union[Merge, _Mapping]] = ..., restore: _Optional[_Union[Restore, _Mapping]] = ..., reserve_fragments: _Optional[_Union[ReserveFragments, _Mapping]] = ..., update: _Optional[_Union[Update, _Mapping]] = ..., project: _Optional[_Union[Project, _Mapping]] = ..., update_config: _Optional[_Union[UpdateConfig, _Mapping]] = ..., data_replacement: _Optional[_Union[DataReplacement, _Mapping]] = ..., update_mem_wal_state: _Optional[_Union[UpdateMemWalState, _Mapping]] = ..., clone: _Optional[_Union[Clone, _Mapping]] = ..., update_bases: _Optional[_Union[UpdateBases, _Mapping]] = ..., data_overlay: _Optional[_Union[DataOverlay, _Mapping]] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ["compacted_sstables", "fields_for_preserving_frag_bitmap", "fields_modified", "inserted_rows", "new_fragments", "removed_fragment_ids", "update_mode", "updated_fragment_offset_bitmaps", "updated_fragment_offsets", "updated_fragments"]
    class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class UpdatedFragmentOffsetBitmapsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    class UpdatedFragmentOffsetsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: OffsetList
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[OffsetList, _Mapping]] = ...) -> None: ...
    COMPACTED_SSTABLES_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FOR_PRESERVING_FRAG_BITMAP_FIELD_NUMBER: _ClassVar[int]
    FIELDS_MODIFIED_FIELD_NUMBER: _ClassVar[int]
    INSERTED_ROWS_FIELD_NUMBER: _ClassVar[int]
    NEW_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FRAGMENT_IDS_FIELD_NUMBER: _ClassVar[int]
    REWRITE_COLUMNS: Update.Mode
    REWRITE_ROWS: Update.Mode
    UPDATED_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FRAGMENT_OFFSETS_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FRAGMENT_OFFSET_BITMAPS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MODE_FIELD_NUMBER: _ClassVar[int]
    compacted_sstables: _containers.RepeatedCompositeFieldContainer[_table_pb2.CompactedSsTable]
    fields_for_preserving_frag_bitmap: _containers.RepeatedScalarFieldContainer[int]
    fields_modified: _containers.RepeatedScalarFieldContainer[int]
    inserted_rows: KeyExistenceFilter
    new_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    removed_fragment_ids: _containers.RepeatedScalarFieldContainer[int]
    update_mode: Update.Mode
    updated_fragment_offset_bitmaps: _containers.ScalarMap[int, bytes]
    updated_fragment_offsets: _containers.MessageMap[int, OffsetList]
    updated_fragments: _containers.RepeatedCompositeFieldContainer[_table_pb2.DataFragment]
    def __init__(self, removed_fragment_ids: _Optional[_Iterable[int]] = ..., updated_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., new_fragments: _Optional[_Iterable[_Union[_table_pb2.DataFragment, _Mapping]]] = ..., fields_modified: _Optional[_Iterable[int]] = ..., compacted_sstables: _Optional[_Iterable[_Union[_table_pb2.CompactedSsTable, _Mapping]]] = ..., fields_for_preserving_frag_bitmap: _Optional[_Iterable[int]] = ..., update_mode: _Optional[_Union[Update.Mode, str]] = ..., inserted_rows: _Optional[_Union[KeyExistenceFilter, _Mapping]] = ..., updated_fragment_offsets: _Optional[_Mapping[int, OffsetList]] = ..., updated_fragment_offset_bitmaps: _Optional[_Mapping[int, bytes]] = ...) -> None: ...

class UpdateBases(_message.Message):
    __slots__ = ["new_bases"]
    NEW_BASES_FIELD_NUMBER: _ClassVar[int]
    new_bases: _containers.RepeatedCompositeFieldContainer[_table_pb2.BasePath]
    def __init__(self, new_bases: _Optional[_Iterable[_Union[_table_pb2.BasePath, _Mapping]]] = ...) -> None: ...

class UpdateConfig(_message.Message):
    __slots__ = ["config_updates", "delete_keys", "field_metadata", "field_metadata_updates", "schema_metadata", "schema_metadata_updates", "table_metadata_updates", "upsert_values"]
    class FieldMetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: FieldMetadata
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[FieldMetadata, _Mapping]] = ...) -> None: ...
    class FieldMetadataUpdatesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: UpdateMap
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[UpdateMap, _Mapping]] = ...) -> None: ...
    class SchemaMetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class UpsertValuesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONFIG_UPDATES_FIELD_NUMBER: _ClassVar[int]
    DELETE_KEYS_FIELD_NUMBER: _ClassVar[int]
    FIELD_METADATA_FIELD_NUMBER: _ClassVar[int]
    FIELD_METADATA_UPDATES_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_METADATA_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_METADATA_UPDATES_FIELD_NUMBER: _ClassVar[int]
    TABLE_METADATA_UPDATES_FIELD_NUMBER: _ClassVar[int]
    UPSERT_VALUES_FIELD_NUMBER: _ClassVar[int]
    config_updates: UpdateMap
    delete_keys: _containers.RepeatedScalarFieldContainer[str]
    field_metadata: _containers.MessageMap[int, FieldMetadata]
    field_metadata_updates: _containers.MessageMap[int, UpdateMap]
    schema_metadata: _containers.ScalarMap[str, str]
    schema_metadata_updates: UpdateMap
    table_metadata_updates: UpdateMap
    upsert_values: _containers.ScalarMap[str, str]
    def __init__(self, upsert_values: _Optional[_Mapping[str, str]] = ..., delete_keys: _Optional[_Iterable[str]] = ..., schema_metadata: _Optional[_Mapping[str, str]] = ..., field_metadata: _Optional[_Mapping[int, FieldMetadata]] = ..., config_updates: _Optional[_Union[UpdateMap, _Mapping]] = ..., table_metadata_updates: _Optional[_Union[UpdateMap, _Mapping]] = ..., schema_metadata_updates: _Optional[_Union[UpdateMap, _Mapping]] = ..., field_metadata_updates: _Optional[_Mapping[int, UpdateMap]] = ...) -> None: ...

class UpdateMap(_message.Message):
    __slots__ = ["replace", "update_entries"]
    class Entry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    replace: bool
    update_entries: _containers.RepeatedCompositeFieldContainer[UpdateMap.Entry]
    def __init__(self, update_entries: _Optional[_Iterable[_Union[UpdateMap.Entry, _Mapping]]] = ..., replace: bool = ...) -> None: ...

class UpdateMemWalState(_message.Message):
    __slots__ = ["compacted_sstables"]
    COMPACTED_SSTABLES_FIELD_NUMBER: _ClassVar[int]
    compacted_sstables: _containers.RepeatedCompositeFieldContainer[_table_pb2.CompactedSsTable]
    def __init__(self, compacted_sstables: _Optional[_Iterable[_Union[_table_pb2.CompactedSsTable, _Mapping]]] = ...) -> None: ...
