// Reads old history a few versions at a time, while the resolver goes on with other commits.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "actors/conflict_resolver/history_loader.h"
#include "core/log/recent_log.h"
#include "io/table/archive/archive.h"

namespace tiltyard::actors {

class HistoryBackfill {
 public:
  enum class Progress : std::uint8_t { kReading, kWentAsFarAsItCan };

  HistoryBackfill(const io::Files& files, const core::RecentLog& recent,
                  const TableOptions& options, const Tuning& tuning, Metrics& metrics);

  /// Adds what has been read to the old end of `history`, and starts on what comes before, down to
  /// `lowest`. It never waits, and touches `history` only during the call. It reports no error,
  /// since the resolver's own read will meet any that lasts.
  Progress advance(core::History& history, const core::Head& head, std::uint64_t lowest);
  /// Nobody waits any more. A read that is under way is left to finish, and its result dropped.
  void stop();

  bool is_active() const { return active_; }

 private:
  using Records = std::vector<core::History::Record>;
  /// A version's number and fingerprint.
  using VersionId = std::pair<std::uint64_t, std::uint64_t>;

  /// False if it can go no further.
  bool add_what_was_read(core::History& history);
  Task<absl::StatusOr<Records>> read(core::Link child, core::Head head, std::uint64_t lowest);
  Task<absl::StatusOr<core::FramePtr>> frame_of_version(std::uint64_t version);

  const core::RecentLog& recent_;
  /// The resolver's own handle is in use meanwhile.
  io::Archive archive_;
  bool must_list_archive_ = true;
  HistoryLoader loader_;

  bool active_ = false;
  int failures_in_a_row_ = 0;
  /// The oldest version of the history when `read_` began. Absent if there is no result to take.
  std::optional<VersionId> reading_before_;
  Task<absl::StatusOr<Records>> read_;
};

}  // namespace tiltyard::actors
