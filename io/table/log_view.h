// A table's whole log, for reading: the archive, and then the frames that only manifests hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/table/head.h"
#include "io/table/archive/archive.h"

namespace tiltyard::io {

/// It runs one call at a time, and writes nothing. `files` must outlive it.
class LogView {
 public:
  explicit LogView(const Files& files) : files_(&files), archive_(files) {}

  /// Moves on to the latest version, and lets go of the frames up to the old head. After an error
  /// nothing has changed. FailedPrecondition if the table was dropped or replaced.
  Task<absl::Status> advance();

  const core::Head& head() const { return head_; }
  /// The head may have lost track of some frames, which no gap shows.
  bool may_hide_frames() const { return may_hide_frames_; }

  /// Some consecutive frames, from the one that holds `offset`, or else the first after the gap
  /// that does. None if the head's log has no more.
  Task<absl::StatusOr<std::vector<core::FramePtr>>> read(std::uint64_t offset);
  /// Unknown if the uuid is not found, but may have been in a frame that is lost.
  Task<absl::StatusOr<std::optional<LoggedRecord>>> find(std::string uuid);

 private:
  /// Where the frames that are expected in the archive end.
  std::uint64_t archived_end() const;
  bool archive_holds(OffsetRange offsets) const;

  const Files* files_;
  Archive archive_;
  core::Head head_;
  std::vector<core::FramePtr> unarchived_;
  std::string identity_;
  bool may_hide_frames_ = false;
};

}  // namespace tiltyard::io
