// The archive's segments: runs of frames, each under a name that follows from its contents.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/limits.h"
#include "core/log/wire.h"
#include "tiltyard/log_index.pb.h"

namespace tiltyard::core {

inline constexpr const char* kLogFolder = "_tiltyard/log";

/// Sizes that change speed but never results. Coordinators on one table need not agree on them.
struct ArchiveTuning {
  /// A segment exceeds this size only if it is one large frame. A segment of more than half this
  /// size counts as full, and is not merged further.
  std::size_t max_segment_bytes = 64 * kMiB;
  /// Segments below this size are of the lowest size class, and are read whole, with no index file.
  std::size_t small_segment_bytes = std::size_t{64} << 10;
  /// How many segments of a size class are merged, and the ratio between classes. At least 2.
  std::size_t merge_width = 8;
  /// A merge that is larger than this reads about so much at a time, if the store can copy excerpts
  /// and the segments do not overlap. Any other merge holds its whole segment in memory.
  std::size_t merge_buffer_bytes = kMiB;
  /// The distance in bytes between the frames that an index lists as places to start reading.
  std::size_t seek_bytes = std::size_t{32} << 10;
  /// The memory for the newest segments' Bloom filters, which take four bytes a record. Older
  /// segments are searched in the store, through combined indices.
  std::size_t max_filter_bytes = 64 * kMiB;
};

/// What a segment's file name says. A listing of the names is enough to find the segment that holds
/// an offset or a version, and to plan merges.
struct SegmentName {
  /// Nothing for any other name in the folder.
  static std::optional<SegmentName> parse(std::string_view file_name);
  /// The segment that an index file is for.
  static std::optional<SegmentName> parse_index(std::string_view file_name);

  std::string path() const;
  std::string index_path() const;
  /// Whether it has all of the other's offsets, and more.
  bool supersedes(const SegmentName& other) const {
    return first <= other.first && other.end <= end && end - first > other.end - other.first;
  }

  std::uint64_t first = 0;
  std::uint64_t end = 0;
  /// The version of its last frame.
  std::uint64_t last_version = 0;
  std::uint64_t size = 0;
  /// The checksum of its last frame.
  std::uint32_t checksum = 0;

  friend auto operator<=>(const SegmentName&, const SegmentName&) = default;
};

struct Segment {
  SegmentName name;
  std::string bytes;
};

/// Takes a record off the front of a frame's records, and decodes only its key.
absl::Status take_record_key(std::string_view& records, pb::LogRecordKey& key);

/// For both, `frames` are not empty, and each follows on from the one before.
absl::StatusOr<SegmentName> name_segment(std::span<const FrameView> frames);
absl::StatusOr<Segment> encode_segment(std::span<const FrameView> frames);

/// The name of the segment that holds all of `parts`. Nothing unless each starts where the one
/// before it ends.
std::optional<SegmentName> name_concatenation(std::span<const SegmentName> parts);

/// The frames that fill `bytes`, which lie at `position` in a segment and should hold `offsets`.
/// Errors give the position of the damage.
absl::StatusOr<std::vector<FrameView>> split_frames(std::string_view bytes, std::size_t position,
                                                    OffsetRange offsets);
/// The frames of a whole segment, checked against its name.
absl::StatusOr<std::vector<FrameView>> split_segment(const SegmentName& name,
                                                     std::string_view bytes);
/// The whole frames of a segment that was cut short, as a segment. Nothing if there are none.
absl::StatusOr<std::optional<Segment>> salvage_segment(const SegmentName& name,
                                                       std::string_view bytes);

/// Extends `frames` with those of `more` that it lacks. `more` starts within it or at its end,
/// and what both have must be identical.
absl::Status extend_frames(std::vector<FrameView>& frames, std::span<const FrameView> more);

/// The error for two different frames at one offset.
absl::Status forked_at(std::uint64_t offset);

}  // namespace tiltyard::core
