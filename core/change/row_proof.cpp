#include "core/change/row_proof.h"

#include <utility>

#include "core/base/status.h"

namespace tiltyard::core {

absl::StatusOr<RowsByFragment> scanned_rows(const pb::RewriteGroup& group,
                                            const Deletions& deletions) {
  RowsByFragment rows;
  for (const auto& fragment : group.old_fragments()) {
    ASSIGN_OR_RETURN(Bitmap live, deletions.live_in(fragment));
    if (!live.empty()) rows.emplace(fragment.id(), std::move(live));
  }
  return rows;
}

absl::StatusOr<std::optional<RowMap>> prove_row_map(const pb::RewriteGroup& group,
                                                    const RowsByFragment& scanned,
                                                    const RowEvidence& evidence) {
  if (evidence.stable_row_ids) return RowMap::from_row_ids(group, scanned);
  if (evidence.recorded && *evidence.recorded != scanned) {
    return invalid("the reuse entry records other rows than the group's old_fragments have");
  }
  if (evidence.recorded) return RowMap::in_order(group, scanned);
  if (evidence.sources != nullptr) return RowMap::from_sources(group, scanned, *evidence.sources);
  if (evidence.promised_in_order) return RowMap::in_order(group, scanned);
  return std::nullopt;
}

}  // namespace tiltyard::core
