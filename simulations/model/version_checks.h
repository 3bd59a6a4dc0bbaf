// The checkers that look at each new version.
#pragma once

#include <string>
#include <vector>

#include "simulations/kernel/trace.h"
#include "simulations/model/history.h"

namespace tiltyard::sim {

/// Reads the manifest at `path`, which claims to be the next version and to hold `members`. Checks
/// it against the model, and adds it to the history.
void check_next_version(const Disk& disk, Scan scan, const std::string& path,
                        const std::vector<JobPtr>& members, History& history, Trace& trace);

}  // namespace tiltyard::sim
