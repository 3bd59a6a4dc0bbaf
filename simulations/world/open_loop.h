// A load that does not wait for its answers, as requests to a service do not.
#pragma once

#include "simulations/world/process.h"

namespace tiltyard::sim {

/// Submits appends with deadlines at a fixed rate, which may be more than `process` can commit, and
/// stalls its store for longer than their timeout. Soon afterwards, with the load still on, commits
/// must be acknowledged again at a good part of the rate that is possible.
///
/// The faults must have stopped, and `process` must be idle and able to commit.
void check_useful_work_resumes(World& world, Process& process);

}  // namespace tiltyard::sim
