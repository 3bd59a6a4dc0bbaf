#include <csignal>
#include <exception>
#include <string>
#include <variant>

#include "tools/cli/arguments.h"
#include "tools/cli/terminal.h"

namespace tiltyard::tools {
namespace {

struct CommandRunner {
  Exit operator()(Exit exit) const { return exit; }

  Exit operator()(const auto& command) const {
    const absl::StatusOr<Exit> exit = run(command);
    if (exit.ok()) return *exit;
    flush_output();
    complain(std::string(exit.status().message()));
    return Exit::kRefused;
  }
};

Exit run_program(int count, const char* const* arguments) {
  // A file size limit is then an error of the write, like a full disk.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    const Exit exit = std::visit(CommandRunner{}, parse_arguments(count, arguments));
    if (flush_output()) return exit;
    complain("cannot write the output");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return Exit::kRefused;
}

}  // namespace
}  // namespace tiltyard::tools

int main(int count, char** arguments) {
  return static_cast<int>(tiltyard::tools::run_program(count, arguments));
}
