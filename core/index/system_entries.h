// The two entries of the index list that are Lance's bookkeeping, and index nothing.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/table/table_state.h"

namespace tiltyard::core {

/// Holds the reuse history: where rewrites put the rows that segments know by older addresses.
inline constexpr std::string_view kReuseEntryName = "__lance_frag_reuse";
/// Holds the progress of the MemWAL's shards.
inline constexpr std::string_view kMemWalEntryName = "__lance_mem_wal";

inline bool is_reuse_entry(const pb::IndexMetadata& entry) {
  return entry.name() == kReuseEntryName;
}
inline bool is_mem_wal_entry(const pb::IndexMetadata& entry) {
  return entry.name() == kMemWalEntryName;
}
inline bool is_system_entry(const pb::IndexMetadata& entry) {
  return is_reuse_entry(entry) || is_mem_wal_entry(entry);
}

/// Lance has two forms of reuse entry: legacy, with `index_version` 0, and tagged. Under a tagged
/// one, bitmaps go on naming the retired fragments that they were built from. Under a legacy one,
/// any writer may translate them.
inline bool is_tagged_entry(const pb::IndexMetadata& entry) {
  return is_reuse_entry(entry) && entry.index_version() != 0;
}

/// The first entry of that name, or null.
template <class Entries>
auto find_entry(Entries& entries, std::string_view name) -> decltype(&*entries.begin()) {
  for (auto& entry : entries) {
    if (entry.name() == name) return &entry;
  }
  return nullptr;
}

/// Null if there is none.
const pb::IndexMetadata* find_reuse_entry(const IndexList& indices);
bool has_tagged_entry(const IndexList& indices);
bool has_mem_wal(const IndexList& indices);

/// The feature flags, for readers and writers alike, that the list calls for.
std::uint64_t index_feature_flags(const IndexList& indices);

}  // namespace tiltyard::core
