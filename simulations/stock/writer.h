// A stock-like writer. Like Lance, it judges what it missed by the recorded transactions alone and
// syncs nothing. So it damages the table if one of tiltyard's records hides what its version did.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "simulations/kernel/random.h"
#include "simulations/stock/scan.h"

namespace tiltyard::sim {

/// Writes a deletion file, without syncing it, and names it in `fragment`.
void write_deletions(Disk& disk, Random& random, std::uint64_t read_version, const Ids& offsets,
                     pb::DataFragment& fragment);

struct StockCommit {
  /// An Append, Delete, Update of whole rows, Rewrite, Restore or UpdateConfig, or the table's
  /// creation.
  pb::Transaction transaction;
  Duration time{0};
  /// The version that it read, and every later one that it finds, up to the head.
  std::vector<const Scan*> versions;
  /// Restore: the version to go back to.
  const Scan* restored = nullptr;
  /// For a creation: whether the table gets stable row ids.
  bool stable_row_ids = false;
};

/// Builds the next version, and writes its deletion files. Returns nothing on a conflict.
std::optional<ManifestFile> build_as_stock(Disk& disk, Random& random, const StockCommit& commit);

}  // namespace tiltyard::sim
