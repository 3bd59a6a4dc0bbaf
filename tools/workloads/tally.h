// Counts and times the calls of a run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tiltyard/options.h"
#include "tiltyard/outcome.h"

namespace tiltyard::tools {

struct Tally {
  void count(const Outcome& outcome, Duration latency, bool in_window);

  std::uint64_t ok() const { return latencies_ms.size(); }
  /// The latency that this share of the successes did not exceed. Nothing if there were none.
  std::optional<double> quantile_ms(double share) const;

  /// Of successes only.
  std::vector<float> latencies_ms;
  std::uint64_t ok_in_window = 0;
  std::uint64_t crossed_compaction = 0;
  std::uint64_t failed = 0;
  /// Failures by message, with numbers left out.
  std::map<std::string, std::uint64_t> errors;
};

}  // namespace tiltyard::tools
