// DataReplacement and DataOverlay, which give existing rows new values in some columns.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/manifest/operations/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/lineage.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {
namespace {

bool file_lists_field(const pb::DataFile& file, std::int32_t id) {
  return std::ranges::find(file.fields(), id) != file.fields().end();
}

absl::Status check_value_file(const FragmentChecker& checker, const pb::DataFile& file) {
  RETURN_IF_ERROR(checker.check_new_file(file));
  const std::set<std::int32_t> ids(file.fields().begin(), file.fields().end());
  if (ids.contains(kTombstone) || std::ssize(ids) != file.fields_size()) {
    return invalid("data file %s lists a field twice, or a tombstone", file.path());
  }
  return absl::OkStatus();
}

/// A 2.0 file gives a struct a column too, without which its other children cannot be read.
absl::Status check_no_child_is_orphaned(const pb::DataFile& held, const pb::DataFile& file,
                                        const FieldTree& schema) {
  for (const std::int32_t id : held.fields()) {
    if (file_lists_field(file, id)) continue;
    for (const std::int32_t ancestor : schema.ancestors(id)) {
      if (file_lists_field(held, ancestor) && file_lists_field(file, ancestor)) {
        return invalid("data file %s replaces %s without %s", file.path(), schema.path(ancestor),
                       schema.path(id));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status replace_file(pb::DataFragment& fragment, const pb::DataFile& file,
                          const FieldTree& schema) {
  if (find_file(fragment, file) != nullptr) {
    return invalid("fragment %d already has data file %s", fragment.id(), file.path());
  }
  for (pb::DataFile& held : *fragment.mutable_files()) {
    if (std::ranges::equal(held.fields(), file.fields())) {
      held = file;
      return absl::OkStatus();
    }
  }
  for (pb::DataFile& held : *fragment.mutable_files()) {
    RETURN_IF_ERROR(check_no_child_is_orphaned(held, file, schema));
    supersede_fields(held, file);
  }
  *fragment.add_files() = file;
  return absl::OkStatus();
}

/// The offsets at which an overlay has a value for any field.
absl::StatusOr<Bitmap> overlaid_offsets(const pb::DataOverlayFile& overlay,
                                        const pb::DataFragment& fragment) {
  if (overlay.has_shared_offset_bitmap()) {
    return parse_offsets(overlay.shared_offset_bitmap(), fragment);
  }
  const auto& bitmaps = overlay.field_coverage().offset_bitmaps();
  if (bitmaps.size() != overlay.data_file().fields_size()) {
    return invalid("overlay %s has %d fields but offsets for %d", overlay.data_file().path(),
                   overlay.data_file().fields_size(), bitmaps.size());
  }
  Bitmap all;
  for (const std::string& bytes : bitmaps) {
    ASSIGN_OR_RETURN(const Bitmap offsets, parse_offsets(bytes, fragment));
    all |= offsets;
  }
  return all;
}

}  // namespace

absl::Status validate_data_replacement(const pb::DataReplacement& replacement,
                                       const TableState& read) {
  const FragmentChecker checker(read.header, read.header.fields());
  Bitmap targets;
  for (const auto& group : replacement.replacements()) {
    const pb::DataFile& file = group.new_file();
    RETURN_IF_ERROR(check_value_file(checker, file));
    const pb::DataFile& first = replacement.replacements(0).new_file();
    if (!std::ranges::equal(file.fields(), first.fields())) {
      return invalid("data files %s and %s list different fields", first.path(), file.path());
    }
    ASSIGN_OR_RETURN(auto fragment, fragment_as_read(read, group.fragment_id()));
    RETURN_IF_ERROR(replace_file(fragment, file, checker.schema()));
    const auto id = static_cast<std::uint32_t>(fragment.id());
    if (targets.contains(id)) return invalid("fragment %d is replaced twice", id);
    targets.add(id);
  }
  return about("replaced_offset_bitmaps",
               check_offset_bitmaps(replacement.replaced_offset_bitmaps(), targets, read));
}

absl::Status apply_data_replacement(Draft& draft, const pb::DataReplacement& replacement,
                                    std::uint64_t read_version) {
  const FieldTree schema(draft.header.fields());
  for (const auto& group : replacement.replacements()) {
    ASSIGN_OR_RETURN(auto fragment, current_fragment(draft, group.fragment_id()));
    RETURN_IF_ERROR(replace_file(fragment, group.new_file(), schema));
    // The new file was computed with the overlays that its writer saw. Later ones still win.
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

absl::Status validate_data_overlay(const pb::DataOverlay& overlay, const TableState& read) {
  const FragmentChecker checker(read.header, read.header.fields());
  for (const auto& group : overlay.groups()) {
    ASSIGN_OR_RETURN(const auto fragment, fragment_as_read(read, group.fragment_id()));
    for (const pb::DataOverlayFile& layer : group.overlays()) {
      RETURN_IF_ERROR(check_value_file(checker, layer.data_file()));
      RETURN_IF_ERROR(overlaid_offsets(layer, fragment).status());
    }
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
