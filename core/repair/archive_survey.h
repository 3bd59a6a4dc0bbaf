// What reading every segment of the archive shows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "core/log/segment.h"
#include "core/log/segment_index.h"
#include "core/repair/salvage.h"

namespace tiltyard::core {

inline bool overlap(OffsetRange a, OffsetRange b) { return a.first < b.end && b.first < a.end; }

/// Enough of a frame to place it in the log, and to tell it from any other.
struct FrameSummary {
  static FrameSummary of(const Frame& frame);

  /// Whether no log can have both this frame and one with that marker.
  bool contradicts(const pb::LogMarker& marker) const;

  OffsetRange offsets;
  std::uint64_t version = 0;
  std::uint64_t previous_version = 0;
  std::uint64_t marker_hash = 0;
  std::uint32_t checksum = 0;

  friend bool operator==(const FrameSummary&, const FrameSummary&) = default;
};

/// A record's `applied_file`.
struct ChangeFileUse {
  std::uint64_t offset = 0;
  std::uint64_t version = 0;
};
using ChangeFiles = std::map<std::string, ChangeFileUse>;

void add_change_files(const Frame& frame, ChangeFiles& files);

/// The archive's frames from `first_version` on are not part of the table's history.
struct Parting {
  std::uint64_t first_version = 0;
  /// Of those before this version it cannot be proved.
  std::uint64_t certain_from = 0;
};

/// It keeps the frames of damaged segments, and only summaries of the others.
struct ArchiveSurvey {
  struct Sound {
    std::vector<FrameSummary> frames;
    /// The end of the log before its first frame, and after its last.
    pb::LogMarker before;
    pb::LogMarker after;
    ChangeFiles change_files;
  };
  struct Damaged {
    Salvage salvage;
    /// By offset, as far as the segment's index is sound.
    std::map<std::uint64_t, UuidTrace> indexed;
  };

  /// DataLoss if the segment is not sound. It is then not added.
  absl::Status add_sound(const SegmentName& name, std::string_view bytes);
  /// Takes the place of any earlier `add_sound`. `index` is empty if the segment has none.
  absl::Status add_damaged(const SegmentName& name, std::string_view bytes, std::string_view index);

  /// Moves the frames past `at` into `disowned`. Every segment that has any was added as damaged.
  void disown(const Parting& at);

  /// Those of all segments, in order of offset, with any repeats.
  std::vector<FrameSummary> frames() const;
  /// The offsets for which the segments have two different frames.
  std::vector<OffsetRange> forks() const;

  std::map<SegmentName, Sound> sound;
  std::map<SegmentName, Damaged> damaged;
  std::optional<Parting> parting;
  /// By version.
  std::map<std::uint64_t, FramePtr> disowned;
};

}  // namespace tiltyard::core
