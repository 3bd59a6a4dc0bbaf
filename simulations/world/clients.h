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
  /// They start at once. `on_staged` is called for each job.
  Clients(World& world, Fleet& fleet, std::function<void()> on_staged);

  bool all_staged() const { return staged_.size() >= world_.scenario.jobs; }
  /// No job is waiting for its last outcome.
  bool idle() const { return unsettled_ == 0; }

  /// Appends through the coordinator in `seat` until that commits.
  void append_through(std::size_t seat);

 private:
  /// Jobs on their way, and what follows once all are settled.
  struct Errand {
    std::size_t unsettled = 0;
    std::optional<std::size_t> seat;
    std::function<void(const Outcome& last)> then;
  };
  using ErrandPtr = std::shared_ptr<Errand>;

  void work();
  void start(std::vector<JobPtr> jobs, Errand errand);
  void send(std::vector<JobPtr> jobs, const ErrandPtr& errand, Duration patience);
  void settle(Errand& errand, const Outcome& outcome);
  void resubmit_some_job();
  bool beyond_judging(const Job& job) const;

  World& world_;
  Fleet& fleet_;
  std::function<void()> on_staged_;
  std::vector<JobPtr> staged_;
  std::size_t unsettled_ = 0;
};

}  // namespace tiltyard::sim
