#include "actors/shared/metrics.h"

#include "core/upkeep/report_counts.h"

namespace tiltyard::actors {

void Metrics::count_version(std::size_t transactions, std::size_t manifest_bytes) {
  const std::scoped_lock lock(mutex_);
  ++totals_.versions;
  totals_.transactions += transactions;
  totals_.manifest_bytes += manifest_bytes;
}

void Metrics::count_batch(StageTimes Statistics::* actor, Duration queued, Duration working) {
  const std::scoped_lock lock(mutex_);
  StageTimes& times = totals_.*actor;
  ++times.batches;
  times.queued += queued;
  times.working += working;
}

void add_counts(const UpkeepReport& done, UpkeepReport& total) {
  for (const auto& [name, count] : core::kUpkeepCounts) total.*count += done.*count;
}

void Metrics::count_upkeep(const UpkeepReport& done) {
  const std::scoped_lock lock(mutex_);
  add_counts(done, totals_.upkeep);
  totals_.upkeep.problems = done.problems;
}

Statistics Metrics::statistics() const {
  std::unique_lock lock(mutex_);
  Statistics statistics = totals_;
  lock.unlock();
  for (std::size_t i = 0; i < counters_.size(); ++i)
    statistics.events[core::kCounterNames.at(i)] = counters_.at(i);
  for (std::size_t i = 0; i < requests_.size(); ++i)
    statistics.store_requests[kRequestNames.at(i)] = requests_.at(i);
  statistics.key_index_bytes = key_index_bytes_;
  return statistics;
}

}  // namespace tiltyard::actors
