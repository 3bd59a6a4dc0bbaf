// Damage to a stored segment of the log, and the operator who repairs it.
#pragma once

#include "simulations/world/world.h"

namespace tiltyard::sim {

/// Damages a segment, if there is one that suits and none is damaged yet. A little later an
/// operator runs the production repair beside the coordinators, again and again until it succeeds.
void damage_archive(World& world);

}  // namespace tiltyard::sim
