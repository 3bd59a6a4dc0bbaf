// The benchmark behind `tiltyard bench`.
#pragma once

#include <absl/status/statusor.h>

#include "tools/bench/options.h"
#include "tools/bench/report.h"

namespace tiltyard::tools {

/// Creates a table, runs a workload against it, and checks what the table then holds. An error
/// means that the run could not be set up. A load that stops early, or a failed check, is described
/// in the report. It installs handlers for SIGINT and SIGTERM, which stop the load.
absl::StatusOr<BenchReport> run_bench(const BenchOptions& options);

}  // namespace tiltyard::tools
