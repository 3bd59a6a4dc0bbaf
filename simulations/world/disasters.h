// What befalls a run from outside.
#pragma once

#include "simulations/world/fleet.h"

namespace tiltyard::sim {

/// Rolls the dice for each of the scenario's odds. What comes up happens a little later, between
/// any two steps.
void tempt_fate(World& world, Fleet& fleet);

}  // namespace tiltyard::sim
