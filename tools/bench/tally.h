// Counts and times the calls of a run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <absl/container/btree_map.h>

#include "tiltyard/options.h"
#include "tiltyard/outcome.h"

namespace tiltyard::tools {

struct Tally {
  void count(const Outcome& outcome, Duration latency);

  std::uint64_t ok() const { return committed; }
  /// The latency that this share of the successes did not exceed, to within a thousandth. Nothing
  /// if there were none.
  std::optional<double> quantile_ms(double share) const;

  std::uint64_t committed = 0;
  /// Those calls, counted by the logarithm of their latency, so that a long run takes no more
  /// memory.
  absl::btree_map<int, std::uint64_t> by_latency;
  /// The successes that ended before the load's window did. Only `run_load` counts them.
  std::uint64_t ok_in_window = 0;
  std::uint64_t crossed_compaction = 0;
  std::uint64_t failed = 0;
  /// Failures by message, with numbers left out.
  std::map<std::string, std::uint64_t> errors;
};

}  // namespace tiltyard::tools
