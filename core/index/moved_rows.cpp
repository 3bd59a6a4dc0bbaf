#include "core/index/moved_rows.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/format/row_ids.h"
#include "core/index/segment.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {

absl::StatusOr<MovedRows> find_moved_rows(const IndexList& indices, const pb::Update& update,
                                          const Fields& schema, const FragmentLookup& before) {
  MovedRows moved;
  const auto& listed = update.fields_for_preserving_frag_bitmap();
  if (update.update_mode() != pb::Update::REWRITE_ROWS || !update.fields_modified().empty() ||
      listed.empty()) {
    return moved;
  }
  for (int i = 0; i < update.new_fragments_size(); ++i) {
    if (row_ids_of(update.new_fragments(i)).ok()) moved.fragments.push_back(i);
  }
  Bitmap origins = fragment_ids(update.updated_fragments());
  for (const std::uint64_t id : update.removed_fragment_ids()) origins.add(id);
  if (moved.fragments.empty() || origins.empty()) return moved;

  const FieldTree tree(schema);
  const FieldIds changed = fields_held_by(FieldIds(listed.begin(), listed.end()), tree);
  for (const auto& segment : indices) {
    if (is_system_entry(segment) || !follows_row_ids(segment) || has_any_field(segment, changed)) {
      continue;
    }
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    const auto holds_values_of = [&](std::uint32_t id) {
      const pb::DataFragment* origin = before(id);
      return origin != nullptr && coverage->contains(id) && !overlaid_since(segment, *origin, tree);
    };
    if (coverage && std::ranges::all_of(origins.values(), holds_values_of)) {
      moved.segments.insert(segment.uuid().uuid());
    }
  }
  return moved;
}

absl::Status cover_moved_rows(IndexList& indices, const MovedRows& moved,
                              const pb::Update& update) {
  if (moved.segments.empty()) return absl::OkStatus();
  return edit_coverage(indices, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    if (!moved.segments.contains(segment.uuid().uuid())) return;
    for (const int position : moved.fragments) covered.add(update.new_fragments(position).id());
  });
}

}  // namespace tiltyard::core
