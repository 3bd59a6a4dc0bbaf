// Injects crashes, power cuts and other events from outside the coordinators.
#pragma once

#include "simulations/world/fleet.h"

namespace tiltyard::sim {

/// Decides at random, by the scenario's odds, which faults and which actions of stock Lance happen.
/// Each is scheduled for a little later, and can fall between any two steps.
void schedule_random_events(World& world, Fleet& fleet);

}  // namespace tiltyard::sim
