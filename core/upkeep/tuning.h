// The sizes and times of upkeep that a table's config does not set.
#pragma once

#include <cstddef>

#include <absl/time/time.h>

#include "core/base/limits.h"

namespace tiltyard::core {

/// Coordinators on one table need not agree on them.
struct UpkeepTuning {
  /// A merge costs a version, so while writes go on it waits until it can take this many fragments.
  std::size_t least_merged = 32;
  std::size_t most_merged = 4096;
  /// The ratio of rows from one size tier to the next, and how many fragments make a tier full.
  std::size_t tier_width = 8;
  /// The values that one merge takes. A fragment with half as much is left alone.
  std::size_t merged_bytes = 64 * kMiB;
  /// Writers are slowed while more fragments than this wait to be merged.
  std::size_t fragment_ceiling = 1500;
  absl::Duration longest_pause = absl::Seconds(1);

  /// Thinning keeps the version that was the head at each multiple of the first spacing, and at
  /// each multiple of the second once it is `coarse_after` old.
  absl::Duration fine_spacing = absl::Minutes(1);
  absl::Duration coarse_spacing = absl::Hours(1);
  absl::Duration coarse_after = absl::Hours(24);
  /// A table with fewer versions since its last barrier is never busy.
  std::size_t least_busy_versions = 16;
  /// One round of expiry ends once it has read so many manifests, or has gathered so many paths.
  std::size_t round_versions = 4096;
  std::size_t round_files = 65'536;
  /// Files that need not go at once go in parts of at least this many, four parts to a
  /// `least_rest`.
  std::size_t least_removed = 100;
  /// The least time from one pass of expiry to the next, and from a failed merge to the next.
  absl::Duration least_rest = absl::Seconds(1);
};

}  // namespace tiltyard::core
