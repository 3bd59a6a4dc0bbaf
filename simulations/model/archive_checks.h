// The checker of the log's archive.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "simulations/model/history.h"

namespace tiltyard::sim {

/// Every archived frame must be one of the true history's, byte for byte. Returns their versions.
/// A segment that awaits its repair is passed over.
std::set<std::uint64_t> check_archived_frames(const Disk& disk, const History& history);

/// Checks that too, and that the archive has every frame since the last version that was lost.
void check_archive_is_complete(const Disk& disk, const History& history);

/// A segment's bytes before and after it was damaged.
struct SegmentDamage {
  std::string sound;
  std::string damaged;
};

/// A repair must keep every frame that the damage spared or that manifests still lead to. If only
/// one byte was damaged, it must recognize the uuids of the frame that it lost.
void check_repair(const Disk& disk, const History& history, const SegmentDamage& damage);

}  // namespace tiltyard::sim
