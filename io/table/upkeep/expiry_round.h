// One round of expiry: what it starts from, and the steps that it can take. Arguments must outlive
// each task. Any step may be cut short by a crash, or be run by several coordinators at once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/table/head.h"
#include "core/upkeep/retention.h"
#include "io/table/archive/archive.h"
#include "io/table/column_reader.h"
#include "io/table/upkeep/expiry_store.h"
#include "io/table/upkeep/leases.h"
#include "io/table/upkeep/pins.h"
#include "tiltyard/upkeep.h"

namespace tiltyard::io {

/// What expiry needs of the coordinator that runs it.
struct ExpiryHost {
  WallClock now;
  std::function<std::uint64_t()> random;
  Compute compute;
  /// Finds the newest version.
  std::function<Task<absl::StatusOr<core::Head>>()> refresh;
  std::function<Task<absl::Status>()> commit_barrier;
  std::function<Task<Nothing>(absl::Duration)> sleep;
  /// Once this is true, long work gives up with Cancelled.
  std::function<bool()> is_stopping;
  /// Whether a caller waits for a pass.
  std::function<bool()> is_awaited;
  /// Is told whether versions are being made faster than they are examined.
  std::function<void(bool)> set_behind;
};

struct ExpiryRound {
  const Files& files;
  const ExpiryHost& host;
  Archive& archive;
  ExpiryStore& store;
  UpkeepReport& report;

  // These were read in this order, after the state. A Restore holds a lease on its version until it
  // has committed, so either the pins or the anchors show it.
  Pins pins;
  core::Head head;
  /// What the next state is to have.
  pb::VersionSurvey& survey;
  /// Those of the survey, and those among the versions from its end to the head.
  std::vector<std::uint64_t> anchors;
  core::Retention retention;
};

struct RoundProgress {
  std::uint64_t manifests = 0;
  /// Another round would find more to do at once.
  bool has_more = false;
  /// A version was pinned just as it was marked, so nothing was decided.
  bool was_thwarted = false;
  /// The oldest version that is yet to be examined, unless that is the head.
  std::optional<pb::KeptVersion> waiting;
  /// That version has no barrier above it.
  bool awaits_barrier = false;
};

/// Decides which versions go, and records them and their files as a removal.
Task<absl::StatusOr<RoundProgress>> condemn_versions(ExpiryRound& round);

/// Removes the manifests of recorded versions.
Task<absl::Status> remove_versions(ExpiryRound& round);

/// When the files of the oldest removal may go.
absl::Time files_due(const pb::ExpiryState& state, const core::UpkeepSettings& settings);
/// Removes some or all of the files that are due. It spreads that work over the time until
/// `unhurried_until`, since a burst of removals slows the commits that share the disk.
Task<absl::Status> remove_dead_files(ExpiryRound& round, absl::Time unhurried_until);

/// Removes the files that no version names, once they are as old as Lance's own cleanup asks.
Task<absl::Status> sweep(ExpiryRound& round);

/// Removes the private views that clients have left behind, which are those whose leases have
/// ended.
Task<absl::Status> sweep_views(const Files& files, const ExpiryHost& host);

/// Removes the segments of the log that are past its horizon.
Task<absl::Status> trim_log(ExpiryRound& round);

/// Removes files, and folders whose paths end in a slash, a few at a time.
Task<absl::Status> remove_paths(ExpiryRound& round, std::vector<std::string> paths);

}  // namespace tiltyard::io
