// The command line.
#pragma once

#include <variant>

#include "tools/cli/commands.h"

namespace tiltyard::tools {

/// The command to run. It holds an `Exit` instead if there is nothing to run, because help, the
/// version or a usage error has already been printed.
using Invocation = std::variant<Exit, CommitCommand, AppendCommand, WriteCommand, ShowCommand,
                                LogCommand, VerifyCommand, UpkeepCommand, RepairCommand,
                                DropCommand, DemoCommand, BenchCommand, ServeCommand>;

Invocation parse_arguments(int count, const char* const* arguments);

}  // namespace tiltyard::tools
