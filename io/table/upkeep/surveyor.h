// Keeps the survey of core/upkeep/survey.h up with the table. It reads the log, and only those
// manifests that the log does not have.
#pragma once

#include <cstdint>
#include <functional>

#include "core/manifest/candidate.h"
#include "io/table/archive/archive.h"
#include "io/table/upkeep/manifest_reader.h"
#include "tiltyard/upkeep.pb.h"

namespace tiltyard::io {

class Surveyor {
 public:
  /// Saves reading a version that this coordinator has published. Allowed at any time.
  void note(const core::Candidate& candidate);

  /// Brings `survey` up to the newest version that is sure to stay. Returns a copy that also
  /// accounts for the versions from there to `head`. `archive` must have been listed after `head`
  /// was found. It gives up with Cancelled once `is_stopping`.
  Task<absl::StatusOr<pb::VersionSurvey>> catch_up(pb::VersionSurvey& survey, const Files& files,
                                                   Archive& archive, core::Head head,
                                                   std::function<bool()> is_stopping) const;

 private:
  /// Of the latest unbroken run of versions that we published.
  pb::VersionSurvey own_run_;
  std::uint64_t own_run_start_ = 0;
};

}  // namespace tiltyard::io
