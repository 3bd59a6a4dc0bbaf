// The command line.
#pragma once

#include <variant>

#include "tools/cli/commands.h"

namespace tiltyard::tools {

/// `Exit` when there is nothing to run, and help, the version or a complaint has been printed.
using Invocation = std::variant<Exit, CommitCommand, AppendCommand, ShowCommand, LogCommand,
                                VerifyCommand, DemoCommand, BenchCommand, ServeCommand>;

Invocation parse_arguments(int count, const char* const* arguments);

}  // namespace tiltyard::tools
