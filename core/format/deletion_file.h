// Deletion files: Lance writes Arrow files and Roaring bitmaps, and tiltyard only the latter.
#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// The offsets in `bytes`, the contents of `fragment`'s deletion file. Safe on any input. Fails
/// unless they all lie within the fragment, and their count is its `num_deleted_rows`. Old writers
/// leave that at 0, and it is then not checked.
absl::StatusOr<Bitmap> parse_deletion_file(const pb::DataFragment& fragment,
                                           std::string_view bytes);

}  // namespace tiltyard::core
