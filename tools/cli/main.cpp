#include <csignal>
#include <exception>
#include <string>
#include <variant>

#include "tools/cli/arguments.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

struct CommandRunner {
  Exit operator()(Exit exit) const { return exit; }

  Exit operator()(const auto& command) const {
    const absl::StatusOr<Exit> exit = run(command);
    if (exit.ok()) return *exit;
    flush_output();
    print_error(std::string(exit.status().message()));
    return Exit::kRefused;
  }
};

Exit run_program(int count, const char* const* arguments) {
  // With this signal ignored, a write past the file size limit fails as it would on a full disk,
  // instead of ending the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    const Exit exit = std::visit(CommandRunner{}, parse_arguments(count, arguments));
    if (flush_output()) return exit;
    print_error("cannot write the output");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return Exit::kRefused;
}

}  // namespace
}  // namespace tiltyard::tools

int main(int count, char** arguments) {
  return static_cast<int>(tiltyard::tools::run_program(count, arguments));
}
