// Keeps an actor's long computations off the threads that all tables' actors share.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "io/async/pending.h"
#include "io/async/task.h"

namespace tiltyard::actors {

class Offloader {
 public:
  Offloader(const Environment& environment, io::Post post, Metrics& metrics)
      : executor_(environment.long_work),
        least_long_work_(environment.tuning.least_long_work),
        post_(std::move(post)),
        metrics_(&metrics) {}

  /// Calls `compute`, on another thread if `work` (see `core::estimate_work`) is large. The actor
  /// goes on receiving meanwhile, and must leave alone what `compute` uses. That may be the actor's
  /// own state: if the task is destroyed, it waits for a `compute` that has begun.
  io::Task<io::Nothing> run(std::uint64_t work, std::function<void()> compute) const;

 private:
  Executor executor_;
  std::uint64_t least_long_work_;
  io::Post post_;
  Metrics* metrics_;
};

}  // namespace tiltyard::actors
