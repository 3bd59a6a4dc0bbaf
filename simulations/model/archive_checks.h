// The checker of the log's archive.
#pragma once

#include "simulations/model/history.h"

namespace tiltyard::sim {

/// Every archived frame must be one of the true history's, byte for byte. If the archive should be
/// `complete`, it must also have every frame since the last version that was lost.
void check_archive(const Disk& disk, const History& history, bool complete);

}  // namespace tiltyard::sim
