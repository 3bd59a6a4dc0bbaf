// Overwrite and Restore. Neither lets a fragment id or a row id be issued again.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/change/header_edits.h"
#include "core/format/feature_flags.h"
#include "core/index/write_gate.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"
#include "core/table/upkeep_settings.h"

namespace tiltyard::core {
namespace {

absl::Status check_restorable(const TableState& target, const Draft& draft) {
  const pb::Manifest& header = target.header;
  RETURN_IF_ERROR(check_writable(header));
  if (has_stable_row_ids(draft) && !target.stable_row_ids()) {
    return invalid("version %d is from before the table had stable row ids", header.version());
  }
  return check_restorable_indices(target, draft.indices);
}

}  // namespace

absl::Status apply_overwrite(Draft& draft, pb::Overwrite& overwrite, const ApplyContext& context) {
  if (context.stable_row_ids && !has_stable_row_ids(draft)) {
    if (draft.base().exists()) return unsupported("stable row ids for a table made without them");
    draft.header.set_reader_feature_flags(kStableRowIds);
  }
  RETURN_IF_ERROR(overwrite_header(draft.header, overwrite, context.file_version));
  draft.indices.clear();
  draft.replace_fragments({});
  for (pb::DataFragment& fragment : *overwrite.mutable_fragments()) {
    fragment.clear_id();
    RETURN_IF_ERROR(start_lineage(draft, fragment));
    RETURN_IF_ERROR(add_fragment(draft, fragment));
  }
  return absl::OkStatus();
}

absl::Status apply_restore(Draft& draft, const ApplyContext& context) {
  INVARIANT(context.restored != nullptr);
  const TableState& target = *context.restored;
  RETURN_IF_ERROR(check_restorable(target, draft));
  pb::Manifest header = target.header;
  header.set_version(draft.header.version());
  header.set_reader_feature_flags(header.reader_feature_flags() |
                                  (draft.header.reader_feature_flags() & kPermanentFlags));
  header.set_next_row_id(std::max(header.next_row_id(), draft.header.next_row_id()));
  if (const auto next = std::max(target.next_fragment_id(), draft.next_fragment_id()); next > 0) {
    header.set_max_fragment_id(static_cast<std::uint32_t>(next - 1));
  }
  // Going back to a shorter retention would remove versions that the owner has since chosen to
  // keep.
  copy_upkeep_settings(draft.header, header);
  draft.header = std::move(header);
  draft.indices = target.indices;
  draft.replace_fragments(target.fragments);
  return absl::OkStatus();
}

}  // namespace tiltyard::core
