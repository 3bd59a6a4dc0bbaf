// The figures of one run of `tiltyard bench`.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "tiltyard/statistics.h"
#include "tools/cli/commands.h"
#include "tools/workloads/load.h"

namespace tiltyard::tools {

struct BenchReport {
  void print_as_json(const BenchCommand& command) const;
  void print_as_text(const BenchCommand& command) const;

  LoadResult load;
  /// The pipeline's, on either side of the load.
  Statistics before;
  Statistics after;
  /// Up to the end of the load.
  double peak_rss_mib = 0;
  std::uint64_t staged_files = 0;
  std::uint64_t rows_refilled = 0;

  // The rest is read back from the table.

  std::uint64_t versions_added = 0;
  /// Refilled rows are left out.
  std::int64_t rows_added = 0;
  std::uint64_t rows_updated = 0;
  /// Whether it holds what the committed calls should have left.
  absl::Status check;
};

}  // namespace tiltyard::tools
