// Finds the files that a blob column refers to.
//
// Format 2.2 stores a descriptor for each blob. A small blob lies within the data file, and a
// larger one in a file of `blob_folder`, alone or packed with others. Nothing else lists those
// files.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"

namespace tiltyard::core {

/// A page of descriptors.
struct BlobPage {
  FileExtent extent;
  std::uint32_t entries = 0;
  std::uint32_t repetition_bits = 0;
  std::uint32_t definition_bits = 0;
};

/// By blob id, the least size that its file must have.
using BlobSizes = std::map<std::uint32_t, std::uint64_t>;

// Both are safe on any input.

/// `metadata` is the bytes at `column_metadata_extent`.
/// Leaves out pages of nulls. A layout that Lance 13 does not use for blobs is unsupported.
absl::StatusOr<std::vector<BlobPage>> blob_pages(const DataFileFooter& footer,
                                                 std::string_view metadata);
absl::Status add_blob_sizes(const BlobPage& page, std::string_view bytes, BlobSizes& sizes);

}  // namespace tiltyard::core
