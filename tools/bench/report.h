// The figures of one run of `tiltyard bench`.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/status.h>

#include "tiltyard/statistics.h"
#include "tools/bench/load.h"
#include "tools/bench/options.h"

namespace tiltyard::tools {

/// Ten seconds of a load.
struct Period {
  static constexpr Duration kLength = std::chrono::seconds(10);

  /// The calls that had committed by its end, in this period and all before.
  std::uint64_t transactions = 0;
  std::uint64_t most_fragments = 0;
  double most_resident_mib = 0;
};

struct BenchReport {
  void print_as_json(const BenchOptions& options) const;
  void print_as_text(const BenchOptions& options) const;

  LoadResult load;
  /// The table's statistics just before and just after the load.
  Statistics before;
  Statistics after;
  /// The process's peak up to the end of the load, so that reading the table back does not count.
  double peak_rss_mib = 0;
  std::vector<Period> periods;
  std::uint64_t staged_files = 0;
  std::uint64_t rows_refilled = 0;

  // The rest is read back from the table.

  std::uint64_t versions_added = 0;
  /// The change in the number of rows, not counting `rows_refilled`.
  std::int64_t rows_added = 0;
  std::uint64_t rows_updated = 0;
  /// OK if the table holds exactly what the committed calls should have left.
  absl::Status check;
};

}  // namespace tiltyard::tools
