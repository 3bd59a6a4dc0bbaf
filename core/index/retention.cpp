#include "core/index/retention.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {

void drop_segments_of_missing_fields(IndexList& indices, const FieldTree& schema) {
  std::erase_if(indices, [&](const pb::IndexMetadata& segment) {
    return !is_system_entry(segment) &&
           !std::ranges::all_of(segment.fields(), [&](auto id) { return schema.contains(id); });
  });
}

bool has_sibling_segments(const IndexList& indices) {
  std::set<std::string_view> names;
  for (const auto& segment : indices) names.insert(segment.name());
  return names.size() < indices.size();
}

absl::Status drop_dead_segments(IndexList& indices,
                                const std::function<bool(std::uint32_t)>& is_live) {
  std::set<std::string> serving;
  std::map<std::string, std::vector<const pb::IndexMetadata*>> dead;
  for (const auto& segment : indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    if (!coverage) continue;
    if (std::ranges::any_of(coverage->values(), is_live)) {
      serving.insert(segment.name());
    } else {
      dead[segment.name()].push_back(&segment);
    }
  }

  std::set<std::string> dropped;
  for (auto& [name, segments] : dead) {
    if (!serving.contains(name)) {
      segments.erase(std::ranges::min_element(segments, {}, &pb::IndexMetadata::dataset_version));
    }
    for (const auto* segment : segments) dropped.insert(segment->uuid().uuid());
  }
  std::erase_if(indices, [&](const auto& entry) { return dropped.contains(entry.uuid().uuid()); });
  return absl::OkStatus();
}

}  // namespace tiltyard::core
