// Finds where the archive parts from the table's history. That happens when the table is put back
// from a backup, and `_tiltyard/` is not.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/log/stored_version.h"
#include "core/repair/archive_survey.h"

namespace tiltyard::core {

/// Compares the archive with the versions from the head down, until the two agree.
class PartingFinder {
 public:
  PartingFinder(const ArchiveSurvey& archive, std::uint64_t head);

  /// The version to `add` next, or 0 if no more is needed.
  std::uint64_t wanted() const { return wanted_; }
  /// Null if that version is gone or damaged.
  void add(const VersionPtr& version);

  /// Nothing if the archive has no frame that the table is known to lack.
  std::optional<Parting> parting() const;
  /// A stock writer's version lacks the marker of the archived version that it follows.
  bool marker_is_lost() const { return marker_is_lost_; }

 private:
  /// Whether the archive has a frame with this very marker.
  bool has_frame(const pb::LogMarker& marker) const;
  /// `lowest_` has no known parent, and `below` lies under that name if anything does.
  void end_above(const VersionPtr& below);

  std::multimap<std::uint64_t, FrameSummary> frames_;
  std::uint64_t head_;
  std::uint64_t wanted_;
  /// The oldest version that is known to be part of the table.
  VersionPtr lowest_;
  bool differs_ = false;
  bool marker_is_lost_ = false;
};

}  // namespace tiltyard::core
