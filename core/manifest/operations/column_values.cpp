// DataReplacement and DataOverlay, which give existing rows new values in some columns.
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/operations.h"
#include "core/manifest/operations/row_lineage.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {

absl::Status apply_data_replacement(Draft& draft, const pb::DataReplacement& replacement,
                                    std::uint64_t read_version) {
  const FieldTree schema(draft.header.fields());
  for (const auto& group : replacement.replacements()) {
    ASSIGN_OR_RETURN(auto fragment, current_fragment(draft, group.fragment_id()));
    RETURN_IF_ERROR(replace_file(fragment, group.new_file(), schema));
    // The new file's values already include the overlays that its writer saw, so those no longer
    // apply to its columns. Overlays committed after its read version still take precedence.
    for (pb::DataOverlayFile& overlay : *fragment.mutable_overlays()) {
      if (overlay.committed_version() > read_version) continue;
      supersede_fields(*overlay.mutable_data_file(), group.new_file());
    }
    drop_unused_files(fragment, schema);
    RETURN_IF_ERROR(stamp_updated(draft, fragment, replacement.replaced_offset_bitmaps()));
    draft.put(std::move(fragment));
  }
  return absl::OkStatus();
}

absl::Status apply_data_overlay(Draft& draft, pb::DataOverlay& overlay) {
  for (auto& group : *overlay.mutable_groups()) {
    ASSIGN_OR_RETURN(auto fragment, current_fragment(draft, group.fragment_id()));
    for (pb::DataOverlayFile& layer : *group.mutable_overlays()) {
      layer.set_committed_version(draft.version());
      *fragment.add_overlays() = layer;
      ASSIGN_OR_RETURN(const Bitmap offsets, overlaid_offsets(layer, fragment));
      RETURN_IF_ERROR(stamp_updated(draft, fragment, &offsets));
    }
    draft.put(std::move(fragment));
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
