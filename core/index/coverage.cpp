#include "core/index/coverage.h"

#include <utility>

#include "core/base/status.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {

absl::StatusOr<std::map<std::string, Coverage>> effective_coverage(const IndexList& indices,
                                                                   const Ledger& ledger) {
  // Readers translate each segment's bitmap separately through a legacy history. Through a tagged
  // one, they translate the union of an index's bitmaps.
  const bool jointly = has_tagged_entry(indices);
  std::map<std::string, Coverage> by_name;
  for (const auto& segment : indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage own, coverage_of(segment));
    Coverage& joint = by_name.try_emplace(segment.name(), Bitmap()).first->second;
    if (own && joint) {
      *joint |= jointly ? *own : ledger.translate(*own);
    } else {
      joint.reset();
    }
  }
  for (auto& [name, joint] : by_name) {
    if (jointly && joint) joint = ledger.translate(*std::move(joint));
  }
  return by_name;
}

absl::Status translate_legacy_bitmaps(IndexList& indices, const Ledger& ledger) {
  return edit_coverage(indices, [&](const pb::IndexMetadata&, Bitmap& covered) {
    if (covered.intersects(ledger.sources())) covered = ledger.translate(std::move(covered));
  });
}

}  // namespace tiltyard::core
