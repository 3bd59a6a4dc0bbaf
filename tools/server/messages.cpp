#include "tools/server/messages.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "tools/common/printable.h"

namespace tiltyard::server {
namespace {

/// A status travels in a header, and clients drop a call whose headers pass 8 KiB.
constexpr std::size_t kMaxStatusBytes = 500;
/// The address that comes with `affected_bitmaps`, to make a server that does not know them refuse.
constexpr std::uint64_t kBitmapsGuard = ~std::uint64_t{0};
/// So few rows are listed even for a client that takes bitmaps, which it would only have to decode.
constexpr std::uint64_t kFewRemovedRows = 4096;

std::vector<RowAddress> row_addresses(const google::protobuf::RepeatedField<std::uint64_t>& bits) {
  std::vector<RowAddress> rows(bits.size());
  std::ranges::transform(bits, rows.begin(), RowAddress::from_bits);
  return rows;
}

absl::StatusOr<InsertedKeys> inserted_keys(
    const google::protobuf::RepeatedPtrField<v1::KeyColumn>& columns) {
  const int count = std::max(columns[0].integers_size(), columns[0].strings_size());
  InsertedKeys inserted;
  inserted.keys.resize(count);
  for (const v1::KeyColumn& column : columns) {
    const bool numeric = column.strings().empty();
    if (column.integers_size() != (numeric ? count : 0) ||
        column.strings_size() != (numeric ? 0 : count)) {
      return core::invalid("inserted_keys: field %d needs either %d integers or %d strings",
                           column.field_id(), count, count);
    }
    inserted.field_ids.push_back(column.field_id());
    for (int row = 0; row < count; ++row) {
      inserted.keys[row].push_back(numeric ? InsertedKeys::Part(column.integers(row))
                                           : InsertedKeys::Part(column.strings(row)));
    }
  }
  return inserted;
}

v1::Outcome::Status status_message(Outcome::Status status) {
  switch (status) {
    case Outcome::Status::kCommitted:
      return v1::Outcome::COMMITTED;
    case Outcome::Status::kConflict:
      return v1::Outcome::CONFLICT;
    case Outcome::Status::kInvalid:
      return v1::Outcome::INVALID;
    case Outcome::Status::kFailed:
      return v1::Outcome::FAILED;
    case Outcome::Status::kUnknown:
      break;
  }
  return v1::Outcome::UNKNOWN;
}

v1::Conflict conflict_message(const Conflict& conflict) {
  v1::Conflict message;
  message.set_version(conflict.version);
  message.set_operation(conflict.operation);
  message.mutable_fragments()->Add(conflict.fragments.begin(), conflict.fragments.end());
  for (const RowAddress& row : conflict.rows) message.add_rows(row.bits());
  if (conflict.expected_version) message.set_expected_version(*conflict.expected_version);
  return message;
}

std::uint64_t rows_removed_by(const LogEntry& entry) {
  std::uint64_t count = 0;
  for (const AppliedStep& step : entry.steps) {
    for (const RemovedRows& rows : step.removed_rows) count += rows.count;
  }
  return count;
}

absl::StatusOr<Transaction> row_write_of(const v1::RowWrite& write) {
  ASSIGN_OR_RETURN(const Rows rows, Rows::from_ipc(write.arrow_ipc()));
  std::vector<std::string> key(write.key().begin(), write.key().end());
  switch (write.kind()) {
    case v1::RowWrite::INSERT:
      return Transaction::insert(rows, std::move(key));
    case v1::RowWrite::UPSERT:
      return Transaction::upsert(rows, std::move(key));
    case v1::RowWrite::DELETE_KEYS:
      if (key.empty()) return Transaction::delete_keys(rows);
      return core::invalid("the key of DELETE_KEYS is the rows' own columns, so name none");
    default:
      return core::unsupported("a row write of kind %d", write.kind());
  }
}

absl::StatusOr<Transaction> without_intent(v1::StagedTransaction& staged) {
  if (!staged.has_rows()) return Transaction::from_proto(std::move(*staged.mutable_transaction()));
  const pb::Transaction& message = staged.transaction();
  if (Transaction::from_proto(message).ok())
    return core::invalid("a transaction has both rows and an operation");
  ASSIGN_OR_RETURN(Transaction transaction, row_write_of(staged.rows()));
  // A uuid of our drawing would be another each time that the request is sent.
  transaction.set_uuid(message.uuid())
      .set_read_version(message.read_version())
      .set_tag(message.tag());
  for (const auto& [name, value] : message.transaction_properties())
    transaction.set_property(name, value);
  return transaction;
}

v1::AppliedRowWrite row_write_message(const AppliedRowWrite& write) {
  v1::AppliedRowWrite message;
  message.set_kind(static_cast<v1::RowWrite::Kind>(write.kind));
  message.set_inserted(write.inserted);
  message.set_updated(write.updated);
  message.set_deleted(write.deleted);
  message.set_first_row(write.first_row.bits());
  message.set_rows_written(write.rows_written);
  return message;
}

}  // namespace

absl::StatusOr<Transaction> from_message(v1::StagedTransaction staged) {
  ASSIGN_OR_RETURN(Transaction transaction, without_intent(staged));
  transaction.set_read_version({transaction.read_version().number, staged.read_fingerprint()});
  Intent& intent = transaction.intent();
  intent.affected_rows = row_addresses(staged.affected_rows());
  for (auto& [fragment, bitmap] : *staged.mutable_affected_bitmaps()) {
    intent.affected_bitmaps.emplace(fragment, std::move(bitmap));
  }
  if (!intent.affected_bitmaps.empty()) {
    std::erase(intent.affected_rows, RowAddress::from_bits(kBitmapsGuard));
  }
  if (!staged.inserted_keys().empty()) {
    ASSIGN_OR_RETURN(intent.inserted_keys, inserted_keys(staged.inserted_keys()));
  }
  intent.keeps_row_order = staged.keeps_row_order();
  for (const v1::RowSources& sources : staged.row_sources()) {
    intent.row_sources.push_back(row_addresses(sources.addresses()));
  }
  if (staged.has_reuse_entry()) intent.reuse_entry = std::move(*staged.mutable_reuse_entry());
  if (staged.has_reserved())
    intent.reserved = {staged.reserved().first(), staged.reserved().count()};
  intent.leave_new_rows_null = staged.leave_new_rows_null();
  intent.stable_row_ids = staged.stable_row_ids();
  intent.file_version = staged.file_version();
  return transaction;
}

LeaseOptions from_message(const v1::TakeLeaseRequest& request) {
  return {.version = request.has_version() ? std::optional(request.version()) : std::nullopt,
          .duration = std::chrono::milliseconds(request.duration_ms()),
          .holds_fragments = request.holds_fragments(),
          .pauses_writes_for = std::chrono::milliseconds(request.pauses_writes_ms())};
}

v1::UpkeepReport to_message(const UpkeepReport& report) {
  v1::UpkeepReport message;
  message.set_merges(report.merges);
  message.set_fragments_merged(report.fragments_merged);
  message.set_barriers(report.barriers);
  message.set_versions_expired(report.versions_expired);
  message.set_files_removed(report.files_removed);
  message.set_log_segments_removed(report.log_segments_removed);
  for (const std::string& problem : report.problems)
    message.add_problems(tools::printable(problem));
  return message;
}

grpc::Status to_message(const absl::Status& status) {
  // Abseil's status codes have the same numbers as gRPC's.
  return {static_cast<grpc::StatusCode>(status.code()),
          tools::printable(std::string(status.message().substr(0, kMaxStatusBytes)))};
}

v1::Outcome to_message(const Outcome& outcome) {
  v1::Outcome message;
  message.set_status(status_message(outcome.status));
  message.set_uuid(outcome.uuid);
  // A client cannot parse a reply whose string fields are not UTF-8.
  message.set_message(tools::printable(outcome.message));
  message.set_retryable(outcome.retryable);
  message.set_version(outcome.version);
  message.set_offset(outcome.offset);
  message.set_epoch(outcome.epoch);
  message.set_duplicate(outcome.duplicate);
  message.set_first_reserved_id(outcome.reserved.first);
  message.set_reserved_ids(outcome.reserved.count);
  for (const std::uint32_t id : outcome.new_fragment_ids) message.add_new_fragment_ids(id);
  message.set_crossed_compaction(outcome.crossed_compaction);
  for (const std::uint32_t id : outcome.fragments_left_null) message.add_fragments_left_null(id);
  for (const std::string& text : outcome.warnings) message.add_warnings(tools::printable(text));
  if (outcome.status == Outcome::Status::kConflict) {
    *message.mutable_conflict() = conflict_message(outcome.conflict);
  }
  for (const std::string& path : outcome.unused_files) message.add_unused_files(path);
  message.set_inserted(outcome.inserted);
  message.set_updated(outcome.updated);
  message.set_deleted(outcome.deleted);
  message.set_unsupported(outcome.unsupported);
  return message;
}

v1::Snapshot to_message(const Snapshot& snapshot, bool with_fragments) {
  v1::Snapshot message;
  message.set_version(snapshot.version().number);
  message.set_fingerprint(snapshot.version().fingerprint);
  message.set_rows(snapshot.row_count());
  message.set_fragment_count(snapshot.fragment_count());
  message.set_stable_row_ids(snapshot.stable_row_ids());
  message.set_takes_rows(true);
  pb::Manifest& manifest = *message.mutable_manifest() = snapshot.header();
  if (with_fragments) {
    for (auto& fragment : snapshot.fragments()) *manifest.add_fragments() = std::move(fragment);
  }
  message.mutable_indices()->Add(snapshot.indices().begin(), snapshot.indices().end());
  return message;
}

absl::StatusOr<v1::LogEntry> to_message(LogEntry entry, bool bitmaps) {
  const std::uint64_t count = rows_removed_by(entry);
  if (!bitmaps && count > core::kMaxListedRows) {
    return core::unsupported(
        "offset %d removed %d rows, and at most %d are listed. Ask for bitmaps, as newer clients "
        "do",
        entry.offset, count, core::kMaxListedRows);
  }
  v1::LogEntry message;
  message.set_offset(entry.offset);
  message.set_epoch(entry.epoch);
  message.set_version(entry.version);
  message.set_uuid(entry.uuid);
  message.set_operation(entry.operation);
  if (entry.committed_at) message.set_committed_at(entry.committed_at->time_since_epoch().count());
  message.mutable_properties()->insert(entry.properties.begin(), entry.properties.end());
  for (AppliedStep& step : entry.steps) {
    v1::AppliedStep& applied = *message.add_steps();
    *applied.mutable_transaction() = std::move(step.transaction);
    if (step.row_write) *applied.mutable_row_write() = row_write_message(*step.row_write);
    for (RemovedRows& rows : step.removed_rows) {
      v1::RemovedRows& removed = *applied.add_removed_rows();
      removed.set_fragment(rows.fragment);
      if (bitmaps && count > kFewRemovedRows) {
        removed.set_bitmap(std::move(rows.bitmap));
      } else {
        ASSIGN_OR_RETURN(const auto offsets, rows.offsets());
        removed.mutable_offsets()->Add(offsets.begin(), offsets.end());
      }
    }
  }
  return message;
}

absl::StatusOr<v1::FeedEvent> to_message(FeedEvent event, std::uint64_t next_offset, bool bitmaps) {
  v1::FeedEvent message;
  message.set_next_offset(next_offset);
  if (const auto* gap = std::get_if<LogGap>(&event)) {
    message.mutable_gap()->set_first_offset(gap->first_offset);
    message.mutable_gap()->set_end_offset(gap->end_offset);
  } else if (const auto* versions = std::get_if<ForeignVersions>(&event)) {
    message.mutable_foreign_versions()->set_first(versions->first);
    message.mutable_foreign_versions()->set_last(versions->last);
  } else {
    ASSIGN_OR_RETURN(*message.mutable_entry(),
                     to_message(std::get<LogEntry>(std::move(event)), bitmaps));
  }
  return message;
}

}  // namespace tiltyard::server
