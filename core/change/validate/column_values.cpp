// DataReplacement and DataOverlay, which give existing rows new values in some columns.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <set>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/change/validate/operations.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

absl::Status check_value_file(const FragmentChecker& checker, const pb::DataFile& file) {
  RETURN_IF_ERROR(checker.check_new_file(file));
  const std::set<std::int32_t> ids(file.fields().begin(), file.fields().end());
  if (ids.contains(kTombstone) || std::ssize(ids) != file.fields_size()) {
    return invalid("data file %s lists a field twice, or a tombstone", file.path());
  }
  return absl::OkStatus();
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

}  // namespace tiltyard::core
