// The part of a survey that reads `_tiltyard/log/`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "core/log/head_scan.h"
#include "core/repair/archive_survey.h"
#include "io/table/repair/examine.h"

namespace tiltyard::io {

/// Make its four calls in turn. Aborted means that the table changed, and calls for another try.
class SegmentSurveyor {
 public:
  /// `files` and `damage` must outlive it.
  SegmentSurveyor(const Files& files, const core::ArchiveTuning& tuning, DamagedFiles& damage)
      : files_(&files), tuning_(tuning), damage_(&damage) {}

  Task<absl::Status> read_all();
  /// Disowns the frames of versions that the table lacks. `latest` was listed after `read_all`.
  Task<absl::Status> compare_with_table(core::VersionListing latest);
  Task<absl::Status> condemn_forks();
  /// The sound segments that lie within a damaged one. A coordinator goes by names, and may remove
  /// them at any time as merged away, so a repair must be able to write them again.
  Task<absl::StatusOr<std::vector<core::Segment>>> read_covered();

  const core::ArchiveSurvey& archive() const { return archive_; }
  /// See `core::PartingFinder`.
  bool marker_is_lost() const { return marker_is_lost_; }
  /// What could be read of damaged files of lost uuids.
  const std::vector<core::UuidTrace>& rescued_uuids() const { return rescued_uuids_; }

 private:
  Task<absl::Status> read_segment(core::SegmentName name, absl::Status known_fault);
  Task<absl::Status> read_lost_uuids(std::string path);
  Task<absl::Status> condemn_segments(std::function<bool(const core::SegmentName&)> at_fault,
                                      absl::Status fault);

  const Files* files_;
  core::ArchiveTuning tuning_;
  DamagedFiles* damage_;
  core::ArchiveSurvey archive_;
  bool marker_is_lost_ = false;
  std::vector<core::UuidTrace> rescued_uuids_;
};

}  // namespace tiltyard::io
