#include "core/manifest/operations/row_lineage.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/format/feature_flags.h"
#include "core/format/row_ids.h"
#include "core/manifest/operations/moved_lineage.h"

namespace tiltyard::core {
namespace {

/// Sets the lineage of a new fragment, whose first rows have `ids` and `created` already.
absl::Status complete_lineage(Draft& draft, pb::DataFragment& fragment, RowIds ids,
                              RowVersions created) {
  if (ids.size() > fragment.physical_rows()) {
    return invalid("a new fragment has %d rows but %d row ids", fragment.physical_rows(),
                   ids.size());
  }
  const std::uint64_t inserted = fragment.physical_rows() - ids.size();
  ASSIGN_OR_RETURN(const std::uint64_t next, take_row_ids(draft, inserted));
  ids.append(next, inserted);
  created.append(draft.version(), inserted);
  INVARIANT(ids.size() == fragment.physical_rows() && created.size() == ids.size());
  fragment.set_inline_row_ids(serialize(ids));
  fragment.set_inline_created_at_versions(serialize(created));
  return stamp_updated(draft, fragment, nullptr);
}

}  // namespace

bool has_stable_row_ids(const Draft& draft) {
  return (draft.header.reader_feature_flags() & kStableRowIds) != 0;
}

absl::StatusOr<std::uint64_t> take_row_ids(Draft& draft, std::uint64_t count) {
  const std::uint64_t first = draft.header.next_row_id();
  if (count > std::numeric_limits<std::uint64_t>::max() - first)
    return invalid("no row id is left");
  draft.header.set_next_row_id(first + count);
  return first;
}

void clear_lineage(pb::DataFragment& fragment) {
  fragment.clear_row_ids();
  fragment.clear_created_at();
  fragment.clear_last_updated_at();
}

absl::Status start_lineage(Draft& draft, pb::DataFragment& fragment) {
  clear_lineage(fragment);
  return has_stable_row_ids(draft) ? complete_lineage(draft, fragment, {}, {}) : absl::OkStatus();
}

absl::Status continue_lineage(Draft& draft, Fragments& fragments,
                              std::span<const pb::DataFragment* const> sources,
                              const RowsByFragment* moved) {
  if (!has_stable_row_ids(draft)) {
    std::ranges::for_each(fragments, clear_lineage);
    return absl::OkStatus();
  }
  std::vector<RowIds> brought;
  for (const pb::DataFragment& fragment : fragments) {
    ASSIGN_OR_RETURN(brought.emplace_back(), parse_row_ids(fragment.inline_row_ids()));
  }
  RETURN_IF_ERROR(check_distinct(brought));
  MovedLineage rows;
  if (std::ranges::any_of(brought, [](const RowIds& ids) { return ids.size() > 0; })) {
    ASSIGN_OR_RETURN(rows, MovedLineage::of(sources, moved));
  }
  for (int i = 0; i < fragments.size(); ++i) {
    ASSIGN_OR_RETURN(RowVersions created, rows.created_at(brought[i]));
    RETURN_IF_ERROR(
        complete_lineage(draft, fragments[i], std::move(brought[i]), std::move(created)));
  }
  return absl::OkStatus();
}

absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment, const Bitmap* offsets) {
  if (!has_stable_row_ids(draft)) return absl::OkStatus();
  RowVersions stamps(draft.version(), fragment.physical_rows());
  if (offsets != nullptr &&
      fragment.last_updated_at_case() != pb::DataFragment::LAST_UPDATED_AT_NOT_SET) {
    ASSIGN_OR_RETURN(const RowVersions earlier, last_updated_at_of(fragment));
    ASSIGN_OR_RETURN(stamps, earlier.with(*offsets, draft.version()));
  }
  INVARIANT(stamps.size() == fragment.physical_rows());
  fragment.set_inline_last_updated_at_versions(serialize(stamps));
  return absl::OkStatus();
}

absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment,
                           const OffsetBitmaps& bitmaps) {
  const auto bytes = bitmaps.find(fragment.id());
  if (bytes == bitmaps.end()) return stamp_updated(draft, fragment, nullptr);
  ASSIGN_OR_RETURN(const Bitmap offsets, parse_offsets(bytes->second, fragment));
  return stamp_updated(draft, fragment, &offsets);
}

}  // namespace tiltyard::core
