// One run of one seed: a phase of work under faults, and then a phase without faults in which
// everything must finish.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "simulations/kernel/trace.h"
#include "simulations/kernel/violation.h"
#include "simulations/world/scenario.h"

namespace tiltyard::sim {

/// Changes the scenario that a seed drew.
using Adjustment = std::function<void(Scenario&)>;

struct Report {
  /// Nothing if the run passed.
  std::optional<Violation> violation;
  Trace trace;
};

/// The same arguments give the same trace, in any process and any build.
Report run(std::uint64_t seed, const Adjustment& adjust, Recording recording);

}  // namespace tiltyard::sim
