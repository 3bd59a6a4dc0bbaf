// The counts and times behind `Table::statistics`.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "core/base/counter.h"
#include "tiltyard/statistics.h"

namespace tiltyard::actors {

enum class Request : std::uint8_t { kRead, kMeasure, kList, kSync, kWrite, kCreate, kRemove };

/// Each kind's key in `Statistics::store_requests`.
inline constexpr std::array kRequestNames = {"read",  "measure", "list",  "sync",
                                             "write", "create",  "remove"};
static_assert(kRequestNames.size() == static_cast<std::size_t>(Request::kRemove) + 1);

/// Leaves the problems alone.
void add_counts(const UpkeepReport& done, UpkeepReport& total);

/// Safe on any thread.
class Metrics {
 public:
  void count(core::Counter counter) { ++counters_.at(static_cast<std::size_t>(counter)); }
  void count(Request request, std::size_t files) {
    requests_.at(static_cast<std::size_t>(request)) += files;
  }
  void count_version(std::size_t transactions, std::size_t manifest_bytes);
  void count_batch(StageTimes Statistics::* actor, Duration queued, Duration working);
  /// Adds the counts of `done`, and takes its problems in place of the earlier ones.
  void count_upkeep(const UpkeepReport& done);
  void set_key_index_bytes(std::size_t bytes) { key_index_bytes_ = bytes; }

  /// Everything but `in_flight` and `fragments`, which are published elsewhere.
  Statistics statistics() const;

 private:
  std::array<std::atomic<std::uint64_t>, core::kCounterNames.size()> counters_{};
  std::array<std::atomic<std::uint64_t>, kRequestNames.size()> requests_{};
  std::atomic<std::uint64_t> key_index_bytes_ = 0;
  mutable std::mutex mutex_;
  Statistics totals_;
};

}  // namespace tiltyard::actors
