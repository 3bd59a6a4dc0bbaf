// Merge and Project. A field id must name one column for life, or old values would show in another.
//
// Both drop the files that hold no field, but never all those of a fragment: Lance reads a fragment
// with such files as nulls, and cannot scan one with no file.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {

absl::Status apply_merge(Draft& draft, pb::Merge& merge, const ApplyContext& context) {
  const FragmentTotals totals = draft.fragments().totals();
  if (totals.fragments != static_cast<std::uint64_t>(merge.fragments_size())) {
    return stale("the table has %d fragments now, and the Merge lists %d", totals.fragments,
                 merge.fragments_size());
  }
  const FieldTree known(context.read_state != nullptr ? context.read_state->header.fields()
                                                      : draft.header.fields());
  const auto highest = std::max(FieldTree(draft.header.fields()).max_id(), totals.max_field_id);
  if (const auto id = reused_field_id(merge.schema(), known, highest)) {
    return stale("field id %d has come into use since the Merge was staged", *id);
  }
  const FieldTree schema(merge.schema());
  for (pb::DataFragment& staged : *merge.mutable_fragments()) {
    ASSIGN_OR_RETURN(pb::DataFragment fragment, current_fragment(draft, staged.id()));
    if (take_files(fragment, staged, schema)) {
      RETURN_IF_ERROR(stamp_updated(draft, fragment, nullptr));
    }
    if (fragment.files().empty()) fragment = draft.at(staged.id());
    staged = fragment;
    draft.put(std::move(fragment));
  }
  *draft.header.mutable_fields() = merge.schema();
  // Some writers leave the metadata out of the message. UpdateConfig is the way to clear it.
  if (!merge.schema_metadata().empty()) {
    *draft.header.mutable_schema_metadata() = merge.schema_metadata();
  }
  return absl::OkStatus();
}

absl::Status apply_project(Draft& draft, const pb::Project& project) {
  const FieldTree schema(project.schema());
  draft.fragments().for_each([&](pb::DataFragment fragment) {
    if (drop_unused_files(fragment, schema) && !fragment.files().empty()) {
      draft.put(std::move(fragment));
    }
  });
  *draft.header.mutable_fields() = project.schema();
  return absl::OkStatus();
}

}  // namespace tiltyard::core
