// Reads back the live rows of the sample table.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/table.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard::tools {

struct PlacedRow {
  RowAddress address;
  Row row;
};

/// The live rows of a snapshot, in order of address.
absl::StatusOr<std::vector<PlacedRow>> scan_placed_rows(const Table& table, const RowStore& store,
                                                        const Snapshot& snapshot);

/// The same rows without their addresses, sorted.
absl::StatusOr<std::vector<Row>> scan_rows(const Table& table, const RowStore& store,
                                           const Snapshot& snapshot);

}  // namespace tiltyard::tools
