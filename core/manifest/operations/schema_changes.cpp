// Merge and Project. A field id must name one column for life, or old values would show in another.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

/// Refuses a fragment without a data file, which Lance cannot scan.
absl::Status check_has_a_file(const pb::DataFragment& fragment) {
  if (!fragment.files().empty()) return absl::OkStatus();
  return invalid("fragment %d would be left without a data file; delete its rows first",
                 fragment.id());
}

}  // namespace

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
    RETURN_IF_ERROR(check_has_a_file(fragment));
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
  const FragmentChecker checker(draft.header, project.schema());
  const bool tightens =
      tightened_field(FieldTree(draft.header.fields()), checker.schema()).has_value();
  absl::Status status;
  draft.fragments().for_each([&](pb::DataFragment fragment) {
    if (tightens) status.Update(checker.check_existing_fragment(fragment));
    if (!drop_unused_files(fragment, checker.schema())) return;
    status.Update(check_has_a_file(fragment));
    draft.put(std::move(fragment));
  });
  *draft.header.mutable_fields() = project.schema();
  return status;
}

}  // namespace tiltyard::core
