// Reads the schema of an Arrow IPC stream or file. Safe on any input.
#pragma once

#include <absl/status/statusor.h>

#include "core/columns/column_type.h"
#include "core/format/flat_table.h"

namespace tiltyard::core {

/// The columns, as the members of one struct.
absl::StatusOr<ColumnType> row_type_from_ipc(const FlatTable& schema);

}  // namespace tiltyard::core
