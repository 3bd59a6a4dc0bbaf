// Decides which frames a repair keeps, where the log then ends, and what is forgotten.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/repair/archive_survey.h"
#include "core/repair/marker_walk.h"
#include "core/table/manifest_file.h"
#include "tiltyard/repair.h"

namespace tiltyard::core {

struct RepairPlan {
  /// They hold every frame that is kept and is in no sound segment.
  std::vector<Segment> segments;
  /// The versions of those frames, whose manifests must be durable first.
  std::vector<std::uint64_t> versions;
  /// Holes in the archive that no damaged segment explains, and that `segments` fill.
  std::vector<OffsetRange> refilled;

  std::vector<Repair::Loss> losses;
  std::vector<UuidTrace> lost_uuids;
  /// Those that the repaired log names.
  ChangeFiles change_files;

  /// The end of the repaired log.
  pb::LogMarker tip;
  /// The head's marker reads well, but a frame shows it to be wrong.
  bool head_contradicts_log = false;
  /// Only a new version can tell coordinators about `tip`.
  bool needs_version = false;
};

/// A frame is kept only if it passes its checksum, and either is the archive's only one for its
/// offsets or is named by the chain of markers. So no stray gets into the log.
class RepairPlanner {
 public:
  /// No sound segment of `archive` has a share in a fork. It must outlive the planner.
  explicit RepairPlanner(const ArchiveSurvey& archive);

  // Versions are added newest first, starting with the head.
  void add_version(const VersionPtr& version);
  /// `is_news`: no earlier repair has reported what this damage loses.
  void add_damaged_version(const ManifestFile& file, const ManifestLog& log, bool is_news);

  /// Call it once. `fresh_uuid` names the log's last frame if nothing else tells its group.
  absl::StatusOr<RepairPlan> plan(const ArchiveTuning& tuning, const std::string& fresh_uuid);

 private:
  struct Found {
    FramePtr frame;
    /// It needs no marker to name it.
    bool trusted = false;
    /// See `Remains::mended`.
    bool mended = false;
  };

  void add_remains(const Remains& remains, bool trusted);
  bool holds_any_of(OffsetRange offsets) const;
  bool is_damaged(OffsetRange offsets) const;
  bool contradicts(const pb::LogMarker& marker) const;

  void choose_frames();
  pb::LogMarker known_tip() const;
  pb::LogMarker past_what_may_be_lost(pb::LogMarker tip, const std::string& group) const;
  std::vector<Repair::Loss> holes(const pb::LogMarker& tip) const;
  /// Adds the traces of the loss's uuids, and returns whether none is missing.
  bool trace_uuids(OffsetRange lost, std::vector<UuidTrace>& traces) const;
  void plan_disowned(RepairPlan& plan) const;
  absl::Status plan_segments(const ArchiveTuning& tuning, RepairPlan& plan) const;
  absl::Status plan_segment(std::span<const FramePtr> frames, RepairPlan& plan) const;

  const ArchiveSurvey* archive_;
  MarkerWalk walk_;
  bool has_head_ = false;
  /// Absent if the head is damaged.
  std::optional<pb::LogMarker> head_marker_;
  std::set<std::uint64_t> newly_damaged_versions_;

  /// Frames that no sound segment holds.
  std::vector<Found> found_;
  /// The uuids of damaged records: by offset where that is known, and otherwise loose.
  std::multimap<std::uint64_t, UuidTrace> placed_uuids_;
  std::vector<UuidTrace> loose_uuids_;

  /// By first offset: all frames of the repaired log, and those of them that must be written.
  std::map<std::uint64_t, FrameSummary> held_;
  std::map<std::uint64_t, FramePtr> kept_;
};

}  // namespace tiltyard::core
