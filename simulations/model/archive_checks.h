// The checker of the log's archive.
#pragma once

#include <cstdint>
#include <set>

#include "simulations/model/history.h"

namespace tiltyard::sim {

/// Every archived frame must be one of the true history's, byte for byte. Returns their versions.
std::set<std::uint64_t> check_archived_frames(const Disk& disk, const History& history);

/// Checks that too, and that the archive has every frame since the last version that was lost.
void check_archive_is_complete(const Disk& disk, const History& history);

}  // namespace tiltyard::sim
