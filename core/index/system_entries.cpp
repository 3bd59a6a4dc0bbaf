#include "core/index/system_entries.h"

#include <algorithm>

#include "core/format/feature_flags.h"

namespace tiltyard::core {

const pb::IndexMetadata* find_reuse_entry(const IndexList& indices) {
  return find_entry(indices, kReuseEntryName);
}

bool has_tagged_entry(const IndexList& indices) {
  return std::ranges::any_of(indices, is_tagged_entry);
}

bool has_mem_wal(const IndexList& indices) {
  return std::ranges::any_of(indices, is_mem_wal_entry);
}

std::uint64_t index_feature_flags(const IndexList& indices) {
  std::uint64_t flags = 0;
  for (const auto& entry : indices) {
    if (!entry.covering_fields().empty()) flags |= kCoveringIndices;
    if (is_tagged_entry(entry)) flags |= kTaggedFragmentReuse;
  }
  return flags;
}

}  // namespace tiltyard::core
