// The keys that an upsert inserted. Comparing them catches two upserts that insert the same new
// key.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <absl/status/statusor.h>

#include "tiltyard/transaction.h"

namespace tiltyard::core {

struct KeySet {
  const google::protobuf::RepeatedField<std::int32_t>& field_ids() const {
    return (hashes ? *hashes : filter).field_ids();
  }

  /// The filter from the transaction's `inserted_rows`, in the form that Lance's writers exchange.
  pb::KeyExistenceFilter filter;
  /// When the submitter gave the keys: an exact filter of their XXH64 hashes, in order.
  std::optional<pb::KeyExistenceFilter> hashes;
};

/// Hashes keys as Lance does. `filter` is left empty: `folded_filter` derives it from the hashes.
absl::StatusOr<KeySet> key_set_of(const InsertedKeys& keys);
/// Refuses a filter whose parts contradict each other.
absl::Status check_filter(const pb::KeyExistenceFilter& filter);

/// False only if the two certainly share no key.
bool may_share_key(const KeySet& a, const KeySet& b);

/// One filter that Lance's writers understand, and that holds the keys of all `members`.
/// Nothing if their filters cannot be united.
std::optional<pb::KeyExistenceFilter> folded_filter(std::span<const KeySet* const> members);

}  // namespace tiltyard::core
