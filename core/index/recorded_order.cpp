#include "core/index/recorded_order.h"

#include <utility>

#include "core/base/status.h"
#include "core/index/transition.h"

namespace tiltyard::core {

absl::StatusOr<std::optional<RowsByFragment>> recorded_survivors(
    const pb::IndexMetadata& reuse_entry, const pb::RewriteGroup& group,
    std::optional<std::string_view> external_bytes) {
  ASSIGN_OR_RETURN(const pb::ReuseHistory history, read_history(reuse_entry, external_bytes));
  for (const auto& transition : transitions_of(history)) {
    if (!is_understood(transition) || !records_group(transition, group)) continue;
    RETURN_IF_ERROR(about("the group's reuse record", check_transition(transition)));
    if (!transition.has_ordered_compaction()) break;
    ASSIGN_OR_RETURN(RowsByFragment survivors,
                     parse_survivors(transition.ordered_compaction().survivors()));
    return std::optional<RowsByFragment>(std::move(survivors));
  }
  return std::optional<RowsByFragment>();
}

}  // namespace tiltyard::core
