from tiltyard import table_pb2 as _table_pb2
from tiltyard import transaction_pb2 as _transaction_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AppliedRowWrite(_message.Message):
    __slots__ = ["deleted", "first_row", "inserted", "kind", "rows_written", "updated"]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    INSERTED_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ROWS_WRITTEN_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    deleted: int
    first_row: int
    inserted: int
    kind: RowWrite.Kind
    rows_written: int
    updated: int
    def __init__(self, kind: _Optional[_Union[RowWrite.Kind, str]] = ..., inserted: _Optional[int] = ..., updated: _Optional[int] = ..., deleted: _Optional[int] = ..., first_row: _Optional[int] = ..., rows_written: _Optional[int] = ...) -> None: ...

class AppliedStep(_message.Message):
    __slots__ = ["removed_rows", "row_write", "transaction"]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROW_WRITE_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_FIELD_NUMBER: _ClassVar[int]
    removed_rows: _containers.RepeatedCompositeFieldContainer[RemovedRows]
    row_write: AppliedRowWrite
    transaction: _transaction_pb2.Transaction
    def __init__(self, transaction: _Optional[_Union[_transaction_pb2.Transaction, _Mapping]] = ..., removed_rows: _Optional[_Iterable[_Union[RemovedRows, _Mapping]]] = ..., row_write: _Optional[_Union[AppliedRowWrite, _Mapping]] = ...) -> None: ...

class CommitRequest(_message.Message):
    __slots__ = ["expect_version", "key", "lease", "table", "transactions"]
    EXPECT_VERSION_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    TRANSACTIONS_FIELD_NUMBER: _ClassVar[int]
    expect_version: int
    key: str
    lease: str
    table: str
    transactions: _containers.RepeatedCompositeFieldContainer[StagedTransaction]
    def __init__(self, table: _Optional[str] = ..., transactions: _Optional[_Iterable[_Union[StagedTransaction, _Mapping]]] = ..., key: _Optional[str] = ..., expect_version: _Optional[int] = ..., lease: _Optional[str] = ...) -> None: ...

class Conflict(_message.Message):
    __slots__ = ["expected_version", "fragments", "operation", "rows", "version"]
    EXPECTED_VERSION_FIELD_NUMBER: _ClassVar[int]
    FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    expected_version: int
    fragments: _containers.RepeatedScalarFieldContainer[int]
    operation: str
    rows: _containers.RepeatedScalarFieldContainer[int]
    version: int
    def __init__(self, version: _Optional[int] = ..., operation: _Optional[str] = ..., fragments: _Optional[_Iterable[int]] = ..., rows: _Optional[_Iterable[int]] = ..., expected_version: _Optional[int] = ...) -> None: ...

class DropTableReply(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class DropTableRequest(_message.Message):
    __slots__ = ["table"]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...

class FeedEvent(_message.Message):
    __slots__ = ["entry", "foreign_versions", "gap", "next_offset"]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    FOREIGN_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    NEXT_OFFSET_FIELD_NUMBER: _ClassVar[int]
    entry: LogEntry
    foreign_versions: ForeignVersions
    gap: LogGap
    next_offset: int
    def __init__(self, next_offset: _Optional[int] = ..., entry: _Optional[_Union[LogEntry, _Mapping]] = ..., gap: _Optional[_Union[LogGap, _Mapping]] = ..., foreign_versions: _Optional[_Union[ForeignVersions, _Mapping]] = ...) -> None: ...

class FeedRequest(_message.Message):
    __slots__ = ["bitmaps", "follow", "from_offset", "table"]
    BITMAPS_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    FROM_OFFSET_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    bitmaps: bool
    follow: bool
    from_offset: int
    table: str
    def __init__(self, table: _Optional[str] = ..., from_offset: _Optional[int] = ..., follow: bool = ..., bitmaps: bool = ...) -> None: ...

class FindReply(_message.Message):
    __slots__ = ["entry"]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    entry: LogEntry
    def __init__(self, entry: _Optional[_Union[LogEntry, _Mapping]] = ...) -> None: ...

class FindRequest(_message.Message):
    __slots__ = ["bitmaps", "key", "table", "uuid"]
    BITMAPS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    bitmaps: bool
    key: str
    table: str
    uuid: str
    def __init__(self, table: _Optional[str] = ..., uuid: _Optional[str] = ..., key: _Optional[str] = ..., bitmaps: bool = ...) -> None: ...

class ForeignVersions(_message.Message):
    __slots__ = ["first", "last"]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    first: int
    last: int
    def __init__(self, first: _Optional[int] = ..., last: _Optional[int] = ...) -> None: ...

class FragmentRange(_message.Message):
    __slots__ = ["count", "first"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    count: int
    first: int
    def __init__(self, first: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class KeyColumn(_message.Message):
    __slots__ = ["field_id", "integers", "strings"]
    FIELD_ID_FIELD_NUMBER: _ClassVar[int]
    INTEGERS_FIELD_NUMBER: _ClassVar[int]
    STRINGS_FIELD_NUMBER: _ClassVar[int]
    field_id: int
    integers: _containers.RepeatedScalarFieldContainer[int]
    strings: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, field_id: _Optional[int] = ..., integers: _Optional[_Iterable[int]] = ..., strings: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Lease(_message.Message):
    __slots__ = ["id", "snapshot"]
    ID_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    id: str
    snapshot: Snapshot
    def __init__(self, id: _Optional[str] = ..., snapshot: _Optional[_Union[Snapshot, _Mapping]] = ...) -> None: ...

class ListTablesReply(_message.Message):
    __slots__ = ["tables"]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, tables: _Optional[_Iterable[str]] = ...) -> None: ...

class ListTablesRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class LogEntry(_message.Message):
    __slots__ = ["committed_at", "epoch", "offset", "operation", "properties", "steps", "uuid", "version"]
    class PropertiesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    COMMITTED_AT_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    committed_at: int
    epoch: int
    offset: int
    operation: str
    properties: _containers.ScalarMap[str, str]
    steps: _containers.RepeatedCompositeFieldContainer[AppliedStep]
    uuid: str
    version: int
    def __init__(self, offset: _Optional[int] = ..., epoch: _Optional[int] = ..., version: _Optional[int] = ..., uuid: _Optional[str] = ..., operation: _Optional[str] = ..., properties: _Optional[_Mapping[str, str]] = ..., steps: _Optional[_Iterable[_Union[AppliedStep, _Mapping]]] = ..., committed_at: _Optional[int] = ...) -> None: ...

class LogGap(_message.Message):
    __slots__ = ["end_offset", "first_offset"]
    END_OFFSET_FIELD_NUMBER: _ClassVar[int]
    FIRST_OFFSET_FIELD_NUMBER: _ClassVar[int]
    end_offset: int
    first_offset: int
    def __init__(self, first_offset: _Optional[int] = ..., end_offset: _Optional[int] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ["conflict", "crossed_compaction", "deleted", "duplicate", "epoch", "first_reserved_id", "fragments_left_null", "head_fingerprint", "head_version", "inserted", "message", "new_fragment_ids", "offset", "reserved_ids", "retryable", "status", "unsupported", "unused_files", "updated", "uuid", "version", "warnings"]
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    COMMITTED: Outcome.Status
    CONFLICT: Outcome.Status
    CONFLICT_FIELD_NUMBER: _ClassVar[int]
    CROSSED_COMPACTION_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    FAILED: Outcome.Status
    FIRST_RESERVED_ID_FIELD_NUMBER: _ClassVar[int]
    FRAGMENTS_LEFT_NULL_FIELD_NUMBER: _ClassVar[int]
    HEAD_FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    HEAD_VERSION_FIELD_NUMBER: _ClassVar[int]
    INSERTED_FIELD_NUMBER: _ClassVar[int]
    INVALID: Outcome.Status
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    NEW_FRAGMENT_IDS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    RESERVED_IDS_FIELD_NUMBER: _ClassVar[int]
    RETRYABLE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN: Outcome.Status
    UNSUPPORTED_FIELD_NUMBER: _ClassVar[int]
    UNUSED_FILES_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    conflict: Conflict
    crossed_compaction: bool
    deleted: int
    duplicate: bool
    epoch: int
    first_reserved_id: int
    fragments_left_null: _containers.RepeatedScalarFieldContainer[int]
    head_fingerprint: int
    head_version: int
    inserted: int
    message: str
    new_fragment_ids: _containers.RepeatedScalarFieldContainer[int]
    offset: int
    reserved_ids: int
    retryable: bool
    status: Outcome.Status
    unsupported: bool
    unused_files: _containers.RepeatedScalarFieldContainer[str]
    updated: int
    uuid: str
    version: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, status: _Optional[_Union[Outcome.Status, str]] = ..., uuid: _Optional[str] = ..., message: _Optional[str] = ..., retryable: bool = ..., version: _Optional[int] = ..., offset: _Optional[int] = ..., epoch: _Optional[int] = ..., duplicate: bool = ..., first_reserved_id: _Optional[int] = ..., reserved_ids: _Optional[int] = ..., new_fragment_ids: _Optional[_Iterable[int]] = ..., crossed_compaction: bool = ..., fragments_left_null: _Optional[_Iterable[int]] = ..., warnings: _Optional[_Iterable[str]] = ..., conflict: _Optional[_Union[Conflict, _Mapping]] = ..., unused_files: _Optional[_Iterable[str]] = ..., inserted: _Optional[int] = ..., updated: _Optional[int] = ..., deleted: _Optional[int] = ..., unsupported: bool = ..., head_version: _Optional[int] = ..., head_fingerprint: _Optional[int] = ...) -> None: ...

class ReleaseLeaseReply(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ReleaseLeaseRequest(_message.Message):
    __slots__ = ["id", "table"]
    ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    table: str
    def __init__(self, table: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class RemovedRows(_message.Message):
    __slots__ = ["bitmap", "fragment", "offsets"]
    BITMAP_FIELD_NUMBER: _ClassVar[int]
    FRAGMENT_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    bitmap: bytes
    fragment: int
    offsets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, fragment: _Optional[int] = ..., offsets: _Optional[_Iterable[int]] = ..., bitmap: _Optional[bytes] = ...) -> None: ...

class RenewLeaseReply(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class RenewLeaseRequest(_message.Message):
    __slots__ = ["duration_ms", "id", "table"]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    duration_ms: int
    id: str
    table: str
    def __init__(self, table: _Optional[str] = ..., id: _Optional[str] = ..., duration_ms: _Optional[int] = ...) -> None: ...

class ReserveRequest(_message.Message):
    __slots__ = ["count", "key", "table"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    count: int
    key: str
    table: str
    def __init__(self, table: _Optional[str] = ..., count: _Optional[int] = ..., key: _Optional[str] = ...) -> None: ...

class RowSources(_message.Message):
    __slots__ = ["addresses"]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, addresses: _Optional[_Iterable[int]] = ...) -> None: ...

class RowWrite(_message.Message):
    __slots__ = ["arrow_ipc", "key", "kind"]
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ARROW_IPC_FIELD_NUMBER: _ClassVar[int]
    DELETE_KEYS: RowWrite.Kind
    INSERT: RowWrite.Kind
    KEY_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    UPSERT: RowWrite.Kind
    arrow_ipc: bytes
    key: _containers.RepeatedScalarFieldContainer[str]
    kind: RowWrite.Kind
    def __init__(self, kind: _Optional[_Union[RowWrite.Kind, str]] = ..., arrow_ipc: _Optional[bytes] = ..., key: _Optional[_Iterable[str]] = ...) -> None: ...

class Snapshot(_message.Message):
    __slots__ = ["fingerprint", "fragment_count", "indices", "location", "manifest", "rows", "stable_row_ids", "takes_rows", "version"]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    FRAGMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STABLE_ROW_IDS_FIELD_NUMBER: _ClassVar[int]
    TAKES_ROWS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    fingerprint: int
    fragment_count: int
    indices: _containers.RepeatedCompositeFieldContainer[_table_pb2.IndexMetadata]
    location: str
    manifest: _table_pb2.Manifest
    rows: int
    stable_row_ids: bool
    takes_rows: bool
    version: int
    def __init__(self, location: _Optional[str] = ..., version: _Optional[int] = ..., fingerprint: _Optional[int] = ..., rows: _Optional[int] = ..., fragment_count: _Optional[int] = ..., stable_row_ids: bool = ..., manifest: _Optional[_Union[_table_pb2.Manifest, _Mapping]] = ..., indices: _Optional[_Iterable[_Union[_table_pb2.IndexMetadata, _Mapping]]] = ..., takes_rows: bool = ...) -> None: ...

class SnapshotRequest(_message.Message):
    __slots__ = ["table", "version", "with_fragments"]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WITH_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    table: str
    version: int
    with_fragments: bool
    def __init__(self, table: _Optional[str] = ..., version: _Optional[int] = ..., with_fragments: bool = ...) -> None: ...

class StagedTransaction(_message.Message):
    __slots__ = ["affected_bitmaps", "affected_rows", "file_version", "inserted_keys", "keeps_row_order", "leave_new_rows_null", "read_fingerprint", "reserved", "reuse_entry", "row_sources", "rows", "stable_row_ids", "transaction"]
    class AffectedBitmapsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    AFFECTED_BITMAPS_FIELD_NUMBER: _ClassVar[int]
    AFFECTED_ROWS_FIELD_NUMBER: _ClassVar[int]
    FILE_VERSION_FIELD_NUMBER: _ClassVar[int]
    INSERTED_KEYS_FIELD_NUMBER: _ClassVar[int]
    KEEPS_ROW_ORDER_FIELD_NUMBER: _ClassVar[int]
    LEAVE_NEW_ROWS_NULL_FIELD_NUMBER: _ClassVar[int]
    READ_FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    RESERVED_FIELD_NUMBER: _ClassVar[int]
    REUSE_ENTRY_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ROW_SOURCES_FIELD_NUMBER: _ClassVar[int]
    STABLE_ROW_IDS_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_FIELD_NUMBER: _ClassVar[int]
    affected_bitmaps: _containers.ScalarMap[int, bytes]
    affected_rows: _containers.RepeatedScalarFieldContainer[int]
    file_version: str
    inserted_keys: _containers.RepeatedCompositeFieldContainer[KeyColumn]
    keeps_row_order: bool
    leave_new_rows_null: bool
    read_fingerprint: int
    reserved: FragmentRange
    reuse_entry: _table_pb2.IndexMetadata
    row_sources: _containers.RepeatedCompositeFieldContainer[RowSources]
    rows: RowWrite
    stable_row_ids: bool
    transaction: _transaction_pb2.Transaction
    def __init__(self, transaction: _Optional[_Union[_transaction_pb2.Transaction, _Mapping]] = ..., read_fingerprint: _Optional[int] = ..., affected_rows: _Optional[_Iterable[int]] = ..., inserted_keys: _Optional[_Iterable[_Union[KeyColumn, _Mapping]]] = ..., keeps_row_order: bool = ..., row_sources: _Optional[_Iterable[_Union[RowSources, _Mapping]]] = ..., reuse_entry: _Optional[_Union[_table_pb2.IndexMetadata, _Mapping]] = ..., leave_new_rows_null: bool = ..., stable_row_ids: bool = ..., file_version: _Optional[str] = ..., affected_bitmaps: _Optional[_Mapping[int, bytes]] = ..., rows: _Optional[_Union[RowWrite, _Mapping]] = ..., reserved: _Optional[_Union[FragmentRange, _Mapping]] = ...) -> None: ...

class TakeLeaseRequest(_message.Message):
    __slots__ = ["duration_ms", "holds_fragments", "pauses_writes_ms", "table", "version"]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FRAGMENTS_FIELD_NUMBER: _ClassVar[int]
    PAUSES_WRITES_MS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    duration_ms: int
    holds_fragments: bool
    pauses_writes_ms: int
    table: str
    version: int
    def __init__(self, table: _Optional[str] = ..., version: _Optional[int] = ..., duration_ms: _Optional[int] = ..., holds_fragments: bool = ..., pauses_writes_ms: _Optional[int] = ...) -> None: ...

class TakeOverReply(_message.Message):
    __slots__ = ["epoch"]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    def __init__(self, epoch: _Optional[int] = ...) -> None: ...

class TakeOverRequest(_message.Message):
    __slots__ = ["table"]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...

class UpkeepReport(_message.Message):
    __slots__ = ["barriers", "files_removed", "fragments_merged", "log_segments_removed", "merges", "problems", "versions_expired"]
    BARRIERS_FIELD_NUMBER: _ClassVar[int]
    FILES_REMOVED_FIELD_NUMBER: _ClassVar[int]
    FRAGMENTS_MERGED_FIELD_NUMBER: _ClassVar[int]
    LOG_SEGMENTS_REMOVED_FIELD_NUMBER: _ClassVar[int]
    MERGES_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_EXPIRED_FIELD_NUMBER: _ClassVar[int]
    barriers: int
    files_removed: int
    fragments_merged: int
    log_segments_removed: int
    merges: int
    problems: _containers.RepeatedScalarFieldContainer[str]
    versions_expired: int
    def __init__(self, merges: _Optional[int] = ..., fragments_merged: _Optional[int] = ..., barriers: _Optional[int] = ..., versions_expired: _Optional[int] = ..., files_removed: _Optional[int] = ..., log_segments_removed: _Optional[int] = ..., problems: _Optional[_Iterable[str]] = ...) -> None: ...

class UpkeepRequest(_message.Message):
    __slots__ = ["table"]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...
