// `tiltyard bench`
#include "tools/bench/bench.h"

#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const BenchCommand& command) {
  ASSIGN_OR_RETURN(const BenchReport report, run_bench(command.options));
  command.json ? report.print_as_json(command.options) : report.print_as_text(command.options);

  if (report.staged_files > 0 && report.load.calls.ok() > report.staged_files) {
    print_error(
        "warning: the staged files ran out, so later calls wrote their own; raise --staged");
  }
  RETURN_IF_ERROR(core::about("stopped early", report.load.stopped));
  RETURN_IF_ERROR(report.check);
  const bool refused = report.load.calls.failed + report.load.compactions.failed > 0;
  return refused ? Exit::kRefused : Exit::kSuccess;
}

}  // namespace tiltyard::tools
