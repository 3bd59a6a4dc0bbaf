// The simulator as a program. docs/testing.md shows how to give it a workload of your own.
#pragma once

#include "simulations/world/run.h"

namespace tiltyard::sim {

/// All of `tiltyard-sim`: reads the arguments, runs the seeds, prints, and returns the exit status.
/// With `--jobs`, several threads call `adjust` at once, each for a run of its own.
int simulate(int argc, const char* const* argv, const Adjustment& adjust = {});

}  // namespace tiltyard::sim
