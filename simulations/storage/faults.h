// What goes wrong with each call to a store, and when.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "simulations/kernel/random.h"
#include "tiltyard/testing.h"

namespace tiltyard::sim {

using testing::Fault;
using testing::FaultRates;

/// Such as "lost_reply". Empty for `kNone`.
std::string_view name_of(Fault fault);

struct Call {
  std::string_view process;
  /// The name of the `io::Store` method. `read_each` counts as `read`.
  std::string_view method;
  /// The call's path, or the first if it has several.
  std::string_view path;
};

/// `scale` multiplies every rate.
Fault draw_fault(const FaultRates& rates, const Call& call, Random& random, double scale = 1);

/// How one call goes.
struct CallPlan {
  Fault fault = Fault::kNone;
  /// How long it takes to reach the store, and its answer to return. The answer of a late call
  /// does not wait for it to get there.
  Duration outbound{0};
  Duration inbound{0};
  /// Decides which bytes are corrupted.
  std::uint64_t seed = 0;
};

struct Faults {
  CallPlan plan(const Call& call, Random& random) const;

  /// The longest that a call takes to reach the store, and again to return.
  Duration latency = std::chrono::milliseconds(1);
  /// The least and the most that a stalled or a late call takes on top of that.
  Duration least_stall{0};
  Duration stall = std::chrono::milliseconds(100);
  /// In a simulation, no call that is made before this time reaches the disk before it.
  Duration frozen_until{0};
  /// Decides what goes wrong with each call. Empty lets all succeed.
  std::function<Fault(const Call&, Random&)> choose;
};

}  // namespace tiltyard::sim
