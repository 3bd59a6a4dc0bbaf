// Proves where a rewrite put its rows by following their stable ids.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/change/row_map.h"
#include "core/format/row_ids.h"

namespace tiltyard::core {
namespace {

/// The ids of the survivors, in the order of the group's old fragments.
absl::StatusOr<RowIds> surviving_row_ids(const pb::RewriteGroup& group, const RowMap& ordered) {
  RowIds all;
  for (const pb::DataFragment& fragment : group.old_fragments()) {
    const Bitmap* live = ordered.survivors_of(static_cast<std::uint32_t>(fragment.id()));
    if (live == nullptr) continue;
    ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
    if (!live->all_below(ids.size())) {
      return invalid("old fragment %d has too few row ids", fragment.id());
    }
    ASSIGN_OR_RETURN(const RowIds kept, ids.without(Bitmap::below(ids.size()) - *live));
    all.append(kept);
  }
  return all;
}

absl::StatusOr<RowIds> rewritten_row_ids(const pb::RewriteGroup& group) {
  RowIds all;
  for (const pb::DataFragment& fragment : group.new_fragments()) {
    ASSIGN_OR_RETURN(const RowIds ids, row_ids_of(fragment));
    all.append(ids);
  }
  return all;
}

/// Each id with its place in the sequence, in order of id.
std::vector<std::pair<std::uint64_t, std::uint32_t>> places_by_row_id(const RowIds& ids) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> places;
  places.reserve(ids.size());
  for (const std::uint64_t id : ids.values()) places.emplace_back(id, places.size());
  std::ranges::sort(places);
  return places;
}

}  // namespace

absl::StatusOr<RowMap> RowMap::from_row_ids(const pb::RewriteGroup& group,
                                            const RowsByFragment& survivors) {
  ASSIGN_OR_RETURN(RowMap map, in_order(group, survivors));
  ASSIGN_OR_RETURN(const RowIds before, surviving_row_ids(group, map));
  ASSIGN_OR_RETURN(const RowIds after, rewritten_row_ids(group));
  if (before == after) return map;

  RETURN_IF_ERROR(check_listable(after.size()));
  const auto ranks = places_by_row_id(before);
  const auto positions = places_by_row_id(after);
  INVARIANT(ranks.size() == positions.size());
  map.positions_.resize(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const auto [id, rank] = ranks[i];
    if (id != positions[i].first || (i > 0 && id == ranks[i - 1].first)) {
      return invalid("row id %d is not once in both the old and the new rows of a rewrite group",
                     std::min(id, positions[i].first));
    }
    map.positions_[rank] = positions[i].second;
  }
  return map;
}

}  // namespace tiltyard::core
