// What lies behind `testing::FaultControl`: rates, and faults that wait for their call.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "simulations/storage/faults.h"

namespace tiltyard::sim {

using testing::Target;

bool is_target(const Call& call, Target target);

/// Safe on any thread.
class FaultChooser {
 public:
  void set_rates(const FaultRates& rates);
  void strike_next(Target target, Fault fault, Duration delay);
  void clear();
  std::uint64_t count() const;
  std::uint64_t pending() const;

  /// These two use `random` only under their lock. The plan adds no latency to a call that is
  /// spared.
  /// The first sets the stalls of `faults` to those of the fault that it returns.
  Fault choose(const Call& call, Random& random, Faults& faults);
  CallPlan plan(const Call& call, Random& random);

 private:
  struct Scripted {
    Target target;
    Fault fault;
    Duration delay;
  };

  mutable std::recursive_mutex mutex_;
  FaultRates rates_;
  std::vector<Scripted> scripted_;
  std::uint64_t count_ = 0;
};

}  // namespace tiltyard::sim
