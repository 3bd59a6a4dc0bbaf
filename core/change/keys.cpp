#include "core/change/keys.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/change/key_bloom.h"

namespace tiltyard::core {
namespace {

using KeyHashes = google::protobuf::RepeatedField<std::uint64_t>;

std::uint64_t hash_key(const std::vector<InsertedKeys::Part>& key) {
  std::string bytes;
  for (const InsertedKeys::Part& part : key) {
    if (const auto* number = std::get_if<std::int64_t>(&part)) {
      append_integer(bytes, *number);
    } else {
      bytes += std::get<std::string>(part);
    }
    if (key.size() > 1) bytes += '\0';
  }
  return hash64(bytes);
}

KeyHashes distinct_in_order(KeyHashes hashes) {
  const std::span all(hashes.mutable_data(), hashes.size());
  std::ranges::sort(all);
  hashes.Truncate(static_cast<int>(all.size() - std::ranges::unique(all).size()));
  return hashes;
}

bool share_sorted_hash(const KeyHashes& a, const KeyHashes& b) {
  const KeyHashes& few = a.size() < b.size() ? a : b;
  const KeyHashes& many = a.size() < b.size() ? b : a;
  return std::ranges::any_of(few, [&](std::uint64_t hash) {
    return std::ranges::binary_search(std::span(many.data(), many.size()), hash);
  });
}

/// The most exact thing that is known about a set. At most one of its three forms is set.
struct KeyEvidence {
  explicit KeyEvidence(const KeySet& keys) : field_ids(&keys.field_ids()) {
    if (keys.hashes) {
      given = &keys.hashes->exact().key_hashes();
    } else if (keys.filter.has_exact()) {
      opaque = &keys.filter.exact().key_hashes();
    } else if (is_well_formed(keys.filter.bloom())) {
      bloom = &keys.filter.bloom();
    }
  }

  bool same_fields(const KeyEvidence& other) const {
    return std::ranges::equal(*field_ids, *other.field_ids);
  }
  bool lists_no_key() const {
    return (given != nullptr && given->empty()) || (opaque != nullptr && opaque->empty());
  }

  const google::protobuf::RepeatedField<std::int32_t>* field_ids;
  const KeyHashes* given = nullptr;   // XXH64 hashes, sorted.
  const KeyHashes* opaque = nullptr;  // Hashed in a way that only their writer knows.
  const pb::BloomFilter* bloom = nullptr;
};

bool may_hold_any(const pb::BloomFilter& bloom, const KeyHashes& hashes) {
  return std::ranges::any_of(hashes,
                             [&](std::uint64_t hash) { return may_hold_hash(bloom, hash); });
}

pb::ExactKeys united_exact_keys(const std::vector<KeyEvidence>& members) {
  KeyHashes all;
  for (const KeyEvidence& member : members) all.MergeFrom(*member.opaque);
  pb::ExactKeys united;
  *united.mutable_key_hashes() = distinct_in_order(std::move(all));
  return united;
}

std::optional<pb::BloomFilter> united_bloom(const std::vector<KeyEvidence>& members) {
  const auto first =
      std::ranges::find_if(members, [](const KeyEvidence& keys) { return keys.bloom != nullptr; });
  pb::BloomFilter united = first == members.end() ? empty_key_bloom() : *first->bloom;
  for (const KeyEvidence& member : members) {
    if (member.given != nullptr) {
      for (const std::uint64_t hash : *member.given) add_hash(united, hash);
    } else if (member.bloom != nullptr && same_parameters(united, *member.bloom)) {
      add_all(united, *member.bloom);
    } else if (!member.lists_no_key()) {
      return std::nullopt;
    }
  }
  return united;
}

}  // namespace

absl::StatusOr<KeySet> key_set_of(const InsertedKeys& keys) {
  if (keys.field_ids.empty()) return invalid("inserted_keys has no field_ids");
  KeyHashes hashes;
  for (const auto& key : keys.keys) {
    if (key.size() != keys.field_ids.size()) {
      return invalid("inserted_keys: key %d has %d parts for %d fields", hashes.size(), key.size(),
                     keys.field_ids.size());
    }
    hashes.Add(hash_key(key));
  }
  pb::KeyExistenceFilter exact;
  exact.mutable_field_ids()->Add(keys.field_ids.begin(), keys.field_ids.end());
  *exact.mutable_exact()->mutable_key_hashes() = distinct_in_order(std::move(hashes));
  return KeySet{.hashes = std::move(exact)};
}

absl::Status check_filter(const pb::KeyExistenceFilter& filter) {
  if (!filter.has_bloom() || is_well_formed(filter.bloom())) return absl::OkStatus();
  return invalid(
      "inserted_rows: a Bloom filter has whole blocks of 32 bytes, and num_bits to match; this "
      "one has %d bytes and num_bits %d",
      filter.bloom().bitmap().size(), filter.bloom().num_bits());
}

bool may_share_key(const KeySet& a, const KeySet& b) {
  const KeyEvidence x(a);
  const KeyEvidence y(b);
  if (!x.same_fields(y)) return true;
  if (x.lists_no_key() || y.lists_no_key()) return false;
  if (x.given != nullptr && y.given != nullptr) return share_sorted_hash(*x.given, *y.given);
  if (x.given != nullptr && y.bloom != nullptr) return may_hold_any(*y.bloom, *x.given);
  if (x.bloom != nullptr && y.given != nullptr) return may_hold_any(*x.bloom, *y.given);
  if (x.bloom != nullptr && y.bloom != nullptr) {
    return !same_parameters(*x.bloom, *y.bloom) || may_share_hash(*x.bloom, *y.bloom);
  }
  if (x.opaque != nullptr && y.opaque != nullptr) {
    return share_sorted_hash(distinct_in_order(*x.opaque), distinct_in_order(*y.opaque));
  }
  return true;
}

std::optional<pb::KeyExistenceFilter> folded_filter(std::span<const KeySet* const> members) {
  if (members.empty()) return std::nullopt;
  std::vector<KeyEvidence> evidence;
  evidence.reserve(members.size());
  for (const KeySet* member : members) {
    evidence.emplace_back(*member);
    if (!evidence.back().same_fields(evidence.front())) return std::nullopt;
  }
  pb::KeyExistenceFilter folded;
  *folded.mutable_field_ids() = *evidence.front().field_ids;
  if (std::ranges::all_of(evidence,
                          [](const KeyEvidence& keys) { return keys.opaque != nullptr; })) {
    *folded.mutable_exact() = united_exact_keys(evidence);
    return folded;
  }
  auto bloom = united_bloom(evidence);
  if (!bloom) return std::nullopt;
  *folded.mutable_bloom() = *std::move(bloom);
  return folded;
}

}  // namespace tiltyard::core
