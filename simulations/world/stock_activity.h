// Stock Lance at work on the same table, knowing nothing of tiltyard.
#pragma once

#include <functional>

#include "simulations/world/world.h"

namespace tiltyard::sim {

/// Creates the table now, or else stages a job that commits a little later unless it conflicts.
void write_as_stock(World& world);

/// Stages a job, and commits it long afterwards, by the versions that it then finds.
void hold_a_stale_handle(World& world);

/// Appends, trying again after each lost race, and gives up after 12.
void race_as_stock(World& world, std::function<void(bool won)> ended);

/// Removes the versions before some recent one, apart from tagged ones, and the files that only
/// they name: one by one, in no order.
void clean_up_as_stock(World& world);

/// Appends twice and cleans up, all in an instant, so that a put on its way makes a stray.
void overtake_as_stock(World& world);

/// Tags the head, which can be restored from then on.
void tag_as_stock(World& world);

}  // namespace tiltyard::sim
