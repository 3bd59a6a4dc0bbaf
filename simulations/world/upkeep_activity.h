// Readers who take leases, operators who ask for upkeep, and the phase in which upkeep must finish.
#pragma once

#include "simulations/world/fleet.h"

namespace tiltyard::sim {

/// Leases a recent version, and later renews the lease, releases it or lets it end.
void take_a_lease(World& world, Fleet& fleet);

void ask_for_upkeep(World& world, Fleet& fleet);

/// Once the faults have stopped, upkeep must by itself remove all but the head and tagged versions.
/// A week later, nothing else may be left either.
void check_garbage_goes(World& world, Fleet& fleet);

}  // namespace tiltyard::sim
