// The resolver's view of the whole log: the archive, and the newer frames in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "core/log/recent_log.h"
#include "core/resolve/open_group.h"
#include "io/table/archive/archive.h"

namespace tiltyard::actors {

/// Calls that return a task must not overlap.
class KnownLog {
 public:
  KnownLog(const io::Files& files, const Tuning& tuning, Metrics& metrics)
      : tuning_(tuning), metrics_(metrics), archive_(files, tuning.archive) {}

  /// The log now ends at `tip`, and `frames` are the last of what has been added to it.
  void extend(const std::vector<core::FramePtr>& frames, const pb::LogMarker& tip);

  /// Enough frames have gathered for it to be worth asking which of them are archived.
  bool holds_too_much() const;
  /// Looks for each commit's uuid in the archive. After an error, those whose `looked_up` is not
  /// set may be duplicates, and must not be resolved.
  Task<absl::Status> look_up(std::deque<core::Waiting>& queue);
  core::LogKnowledge knowledge() const { return {recent_, forgotten_through_}; }

  /// Null if no confirmed frame is of that version.
  Task<absl::StatusOr<core::FramePtr>> frame_of_version(std::uint64_t version);

 private:
  Task<absl::Status> try_look_up(std::deque<core::Waiting>& queue);
  /// After DataLoss the archive may lack frames that it had, as it does once it has been repaired.
  /// No uuid may then be called new until the gaps have been worked out again.
  bool may_have_new_gap(const absl::Status& status);
  bool needs_listing(const std::deque<core::Waiting>& queue) const;
  Task<absl::Status> list_archive();
  Task<absl::Status> find_last_gap();

  const Tuning& tuning_;
  Metrics& metrics_;
  io::Archive archive_;
  core::RecentLog recent_;
  pb::LogMarker tip_;
  /// The log has frames that are neither in memory nor in the archive as last listed.
  bool incomplete_ = false;
  std::uint64_t forgotten_through_ = 0;
  std::size_t records_since_listing_ = 0;
  std::size_t bytes_since_listing_ = 0;
};

}  // namespace tiltyard::actors
