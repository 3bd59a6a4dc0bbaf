// Looks for tables above and below a folder. Lance's cleanup of a table, and dropping it, remove
// the files of any table that lies in its `data/`.
#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "tools/common/connection.h"

namespace tiltyard::tools {

/// Whether the folder has a manifest.
absl::StatusOr<bool> is_table(const TableArguments& folder);

/// The path from `folder` of some table below it.
absl::StatusOr<std::optional<std::string>> find_table_inside(const TableArguments& folder);

/// Refuses to let a table be dropped if another lies inside it, or if it is another's branch.
absl::Status check_can_drop(const TableArguments& table);

}  // namespace tiltyard::tools
