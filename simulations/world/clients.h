// The callers. Each stages jobs, submits them, and does what their outcomes tell it to.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "simulations/world/fleet.h"

namespace tiltyard::sim {

class Clients {
 public:
  /// The clients start work at once. `on_staged` is called for each job that they stage.
  Clients(World& world, Fleet& fleet, std::function<void()> on_staged);

  bool all_staged() const { return staged_.size() >= world_.scenario.jobs; }
  /// Whether every job has had its final outcome.
  bool idle() const { return unsettled_ == 0; }

  /// Appends through the coordinator in `slot` until that commits.
  void append_through(std::size_t slot);

 private:
  /// Jobs that were started together, and what to do once all have their final outcome.
  struct Batch {
    std::size_t unsettled = 0;
    std::optional<std::size_t> slot;
    std::function<void(const Outcome& last)> then;
  };
  using BatchPtr = std::shared_ptr<Batch>;

  void work();
  void start(std::vector<JobPtr> jobs, Batch batch);
  void send(std::vector<JobPtr> jobs, const BatchPtr& batch, Duration max_delay);
  void settle(Batch& batch, const Outcome& outcome);
  void resubmit_some_job();
  Duration short_timeout();
  bool is_uncheckable(const Job& job) const;

  World& world_;
  Fleet& fleet_;
  std::function<void()> on_staged_;
  std::vector<JobPtr> staged_;
  std::size_t unsettled_ = 0;
  Duration last_commit_took_{0};
};

}  // namespace tiltyard::sim
