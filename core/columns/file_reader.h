// Reads the columns of a data file of format 2.0, 2.1 or 2.2. Safe on any input.
//
// Damage is DataLoss. An encoding that is not known here, or values past the budget, are
// Unimplemented.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"
#include "core/columns/column.h"
#include "core/format/data_file.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {

/// The file's column that holds the field, if any does.
std::optional<std::uint32_t> column_of_field(const pb::DataFile& entry, std::int32_t field);

/// Whether the entry lists the column, or any field under it.
bool lists_part_of(const pb::DataFile& entry, const ColumnType& column);

/// The values of `row`'s members, in their normal form, from a whole file. `entry` must list them.
absl::StatusOr<Column> decode_data_file(std::string_view bytes, const pb::DataFile& entry,
                                        const ColumnType& row, ByteBudget& budget);

// These two read a top-level leaf page by page, from a file that is not in memory.

struct PageEntry {
  std::uint64_t length = 0;
  pb::PageEncoding encoding;
  /// They lie within the file.
  std::vector<FileExtent> buffers;
};

/// `metadata` is the bytes at `column_metadata_extent`. Leaves out pages without values.
absl::StatusOr<std::vector<PageEntry>> list_pages(const DataFileFooter& footer,
                                                  std::string_view metadata);
absl::StatusOr<Column> decode_leaf_page(const ColumnType& type, DataFileVersion version,
                                        const PageEntry& page,
                                        std::vector<std::string_view> buffers, ByteBudget& budget);

}  // namespace tiltyard::core
