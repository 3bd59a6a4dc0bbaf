// The bounds on each phase of a run.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "simulations/kernel/loop.h"

namespace tiltyard::sim {

inline constexpr Duration kPhaseTime = std::chrono::minutes(10);
inline constexpr std::uint64_t kPhaseSteps = 300'000;

/// False if the phase's time or steps ran out first, or nothing was left to run.
template <class Condition>
bool run_until(Loop& loop, const Condition& reached) {
  const Duration deadline = loop.now() + kPhaseTime;
  for (std::uint64_t steps = 0; !reached(); ++steps) {
    if (steps == kPhaseSteps || loop.now() > deadline || !loop.step()) return false;
  }
  return true;
}

inline void run_for(Loop& loop, Duration span) {
  const auto over = std::make_shared<bool>(false);
  loop.after(span, [over] { *over = true; });
  run_until(loop, [&] { return *over; });
}

}  // namespace tiltyard::sim
