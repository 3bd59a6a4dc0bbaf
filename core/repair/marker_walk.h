// Looks for the end of the log in manifests that may be damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/log/stored_version.h"

namespace tiltyard::core {

/// Goes down from the head to the newest version that tiltyard published, as a coordinator's scan
/// does. Versions are added newest first, and those past the end of the walk are ignored.
class MarkerWalk {
 public:
  void add(const VersionPtr& version);
  /// `may_have_frame`: the manifest has bytes ahead of its first section.
  void add_damaged(std::uint64_t number, const ManifestLog& log, bool may_have_frame);

  /// Those met on the way. Each names a frame that is part of the table, unless it is damaged in a
  /// way that only that frame can show.
  const std::vector<pb::LogMarker>& markers() const { return markers_; }
  /// Damage hides whether the versions up to this one have frames. 0 if it hides nothing.
  std::uint64_t hidden_through() const { return hidden_through_; }
  /// Whether it passed a damaged version, at which a coordinator's scan would stop.
  bool met_damage() const { return met_damage_; }

 private:
  /// Returns whether the walk goes on to this version.
  bool step_to(std::uint64_t number);

  std::vector<pb::LogMarker> markers_;
  std::uint64_t hidden_through_ = 0;
  std::optional<std::uint64_t> next_;
  /// The version before, unless that was damaged.
  VersionPtr child_;
  bool met_damage_ = false;
  bool ended_ = false;
};

}  // namespace tiltyard::core
