// Opening the table that a command names.
#pragma once

#include <absl/status/statusor.h>

#include "tiltyard/coordinator.h"
#include "tools/cli/commands.h"

namespace tiltyard::tools {

/// A table and a coordinator of its own, which complains on the standard error.
struct Connection {
  /// The table need not exist.
  static absl::StatusOr<Connection> open(const TableArguments& arguments,
                                         TableOptions options = {});
  static absl::StatusOr<Connection> open_existing(const TableArguments& arguments);

  Coordinator coordinator;
  Table table;
};

}  // namespace tiltyard::tools
