// Runs a workload against a table from many threads, for a set time.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include <absl/status/status.h>

#include "tools/bench/tally.h"
#include "tools/bench/workload.h"

namespace tiltyard::tools {

struct Load {
  /// Calls in flight at once.
  std::size_t concurrency = 1;
  /// Whether the calls are asynchronous. Otherwise each has a thread that blocks.
  bool asynchronous = false;
  /// No call starts after this long. Those in flight are waited for.
  Duration window{0};
  /// Called every few milliseconds with the time so far. An error ends the window early.
  std::function<absl::Status(Duration)> watch;
};

struct LoadResult {
  /// A call's latency includes writing its file.
  Tally calls;
  Tally compactions;
  std::chrono::system_clock::time_point started_at;
  /// How long calls were really started for, and the time until the last call ended.
  Duration window{0};
  Duration elapsed{0};
  /// Why the window ended early: the error of `watch`, or of writing a file.
  absl::Status stopped;
};

LoadResult run_load(const Table& table, Workload& workload, const Load& load);

}  // namespace tiltyard::tools
