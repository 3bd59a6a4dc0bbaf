// Transaction as a value. The constructors that draw a uuid are in api/.
#include "tiltyard/transaction.h"

#include <ostream>
#include <tuple>
#include <utility>

#include <google/protobuf/unknown_field_set.h>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/change/digest.h"
#include "core/change/operation.h"
#include "core/change/operation_name.h"
#include "core/change/row_write.h"
#include "core/format/row_ids.h"

namespace tiltyard {
namespace {

/// Lance numbers its operations from Append on.
bool has_newer_operation(const pb::Transaction& message) {
  const auto& unknown = pb::Transaction::GetReflection()->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    if (unknown.field(i).number() >= pb::Transaction::kAppendFieldNumber) return true;
  }
  return false;
}

template <class Element>
std::size_t vector_bytes(const std::vector<Element>& elements) {
  return elements.capacity() * sizeof(Element);
}

std::size_t heap_bytes(const InsertedKeys& inserted) {
  std::size_t bytes = vector_bytes(inserted.field_ids) + vector_bytes(inserted.keys);
  for (const auto& key : inserted.keys) {
    bytes += vector_bytes(key);
    for (const auto& part : key) {
      if (const auto* text = std::get_if<std::string>(&part)) bytes += text->size();
    }
  }
  return bytes;
}

std::size_t heap_bytes(const Intent& intent) {
  std::size_t bytes = vector_bytes(intent.affected_rows) + vector_bytes(intent.row_sources) +
                      intent.file_version.size();
  for (const auto& sources : intent.row_sources) bytes += vector_bytes(sources);
  for (const auto& entry : intent.affected_bitmaps) bytes += sizeof entry + entry.second.size();
  if (intent.inserted_keys) bytes += heap_bytes(*intent.inserted_keys);
  if (intent.reuse_entry) bytes += intent.reuse_entry->SpaceUsedLong() - sizeof(pb::IndexMetadata);
  return bytes;
}

}  // namespace

bool operator==(const Intent& a, const Intent& b) {
  const auto plain = [](const Intent& intent) {
    return std::tie(intent.affected_rows, intent.inserted_keys, intent.keeps_row_order,
                    intent.row_sources, intent.leave_new_rows_null, intent.stable_row_ids,
                    intent.file_version, intent.affected_bitmaps, intent.reserved);
  };
  if (plain(a) != plain(b)) return false;
  if (a.reuse_entry && b.reuse_entry) return core::same(*a.reuse_entry, *b.reuse_entry);
  return !a.reuse_entry && !b.reuse_entry;
}

absl::StatusOr<Transaction> Transaction::from_proto(pb::Transaction message) {
  if (message.operation_case() == core::Kind::OPERATION_NOT_SET && !has_newer_operation(message)) {
    return core::invalid("the transaction has no operation");
  }
  return Transaction(std::move(message));
}

absl::StatusOr<Transaction> Transaction::parse(std::string_view bytes) {
  if (bytes.size() > core::kMaxTransactionBytes) {
    return core::invalid("the transaction has %d bytes, where the limit is %d", bytes.size(),
                         core::kMaxTransactionBytes);
  }
  pb::Transaction message;
  if (!core::decode(bytes, message)) return core::invalid("not a Lance transaction");
  return from_proto(std::move(message));
}

std::string Transaction::serialize() const { return core::encode(message_); }

Operation Transaction::operation() const { return core::operation_of(message_); }

std::string_view Transaction::operation_name() const {
  if (row_write_) return row_write_->name();
  return core::operation_name(message_.operation_case());
}

std::optional<std::string> Transaction::tag() const {
  if (message_.tag().empty()) return std::nullopt;
  return message_.tag();
}

Properties Transaction::properties() const {
  return {message_.transaction_properties().begin(), message_.transaction_properties().end()};
}

Transaction& Transaction::set_read_version(Version version) {
  message_.set_read_version(version.number);
  read_fingerprint_ = version.fingerprint;
  first_submission_ = nullptr;
  return *this;
}

Transaction& Transaction::set_uuid(std::string uuid) {
  message_.set_uuid(std::move(uuid));
  has_key_ = false;
  return *this;
}

Transaction& Transaction::set_key(std::string_view key) {
  set_uuid(uuid_for_key(key));
  has_key_ = true;
  return *this;
}

Transaction& Transaction::set_tag(std::string tag) {
  message_.set_tag(std::move(tag));
  return *this;
}

Transaction& Transaction::set_property(const std::string& key, std::string value) {
  (*message_.mutable_transaction_properties())[key] = std::move(value);
  return *this;
}

std::size_t Transaction::deep_size() const {
  return sizeof(Transaction) - sizeof(message_) + message_.SpaceUsedLong() + heap_bytes(intent_) +
         (row_write_ ? row_write_->bytes() : 0);
}

bool operator==(const Transaction& a, const Transaction& b) {
  const auto rows = [](const Transaction& of) {
    return of.row_write_ ? core::digest_of(*of.row_write_) : "";
  };
  return rows(a) == rows(b) && a.read_fingerprint_ == b.read_fingerprint_ &&
         a.has_key_ == b.has_key_ && a.intent_ == b.intent_ && core::same(a.message_, b.message_);
}

std::ostream& operator<<(std::ostream& out, const Transaction& transaction) {
  out << transaction.operation_name() << " { " << transaction.message_.ShortDebugString() << " }";
  if (transaction.row_write_) out << " of " << transaction.row_write_->rows->size() << " rows";
  if (const std::size_t rows = transaction.intent_.affected_rows.size(); rows > 0) {
    out << " affecting " << rows << (rows == 1 ? " row" : " rows");
  }
  if (const std::size_t maps = transaction.intent_.affected_bitmaps.size(); maps > 0) {
    out << " affecting the rows of " << maps << (maps == 1 ? " bitmap" : " bitmaps");
  }
  return out;
}

std::string uuid_for_key(std::string_view key) {
  return core::uuid_from("tiltyard key " + std::string(key));
}

void keep_row_ids(Fragment& fragment, const std::vector<std::uint64_t>& ids) {
  fragment.set_inline_row_ids(core::serialize(core::RowIds::of(ids)));
}

}  // namespace tiltyard
