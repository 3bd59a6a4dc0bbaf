// Upkeep merges a table's small fragments and expires its old versions. Leases keep versions from
// it. The table's config says what is kept, and for how long: see docs/upkeep.md.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tiltyard/options.h"
#include "tiltyard/snapshot.h"

namespace tiltyard {

struct LeaseOptions {
  static constexpr Duration kMaxDuration = std::chrono::hours(24);
  static constexpr Duration kMaxPause = std::chrono::minutes(10);

  /// By default the newest, whoever made it.
  std::optional<std::uint64_t> version;
  /// The lease ends after this long, unless it is renewed.
  Duration duration = std::chrono::minutes(5);
  /// Also keeps that version's fragments from being merged, so that an index build can commit.
  bool holds_fragments = false;
  /// Also makes this coordinator's other commits wait for at most this long, so that a job which
  /// conflicts with every write can commit. It implies `holds_fragments`. Commits that give the
  /// lease in their options go ahead. The pause also ends with the lease. While it lasts, another
  /// lease that would pause is refused as Unavailable.
  Duration pauses_writes_for{0};
};

/// Keeps a version and its files from every coordinator's upkeep, but not from Lance's own cleanup.
struct Lease {
  /// Any coordinator of the table can renew or release the lease by this.
  std::string id;
  Snapshot snapshot;
};

/// What upkeep has done.
struct UpkeepReport {
  std::uint64_t merges = 0;
  std::uint64_t fragments_merged = 0;
  std::uint64_t barriers = 0;
  std::uint64_t versions_expired = 0;
  /// Those of expired versions, and those that no version named. An index's folder counts as one.
  std::uint64_t files_removed = 0;
  std::uint64_t log_segments_removed = 0;
  /// What it had to leave undone the last time that it tried, and why.
  std::vector<std::string> problems;
};

}  // namespace tiltyard
