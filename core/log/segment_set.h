// What a listing of the archive says: which offsets it holds, where, and what to merge.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/segment.h"

namespace tiltyard::core {

/// Segments, which may overlap or contain each other.
class SegmentSet {
 public:
  /// DataLoss if the names alone show that two segments disagree.
  static absl::StatusOr<SegmentSet> of(std::vector<SegmentName> names);

  /// The segments that no other supersedes, in ascending order of both first and end offset.
  const std::vector<SegmentName>& live() const { return live_; }
  /// The offsets that the segments hold, in order. Ranges that touch are joined.
  const std::vector<OffsetRange>& ranges() const { return ranges_; }
  bool covers(std::span<const OffsetRange> ranges) const;
  bool supersedes(const SegmentName& name) const;

  /// The first live segment that ends after `offset`, or null.
  const SegmentName* reaching(std::uint64_t offset) const;
  /// The first live segment whose last frame is of `version` or a later one, or null.
  const SegmentName* reaching_version(std::uint64_t version) const;

  /// The place in `live()` from which on the segments' filters take at most `filter_bytes`.
  std::size_t start_of_newest(std::size_t filter_bytes) const;
  /// How many live segments there are up to the last full one. Merges seldom change those.
  std::size_t count_settled(const ArchiveTuning& tuning) const;

  /// DataLoss if some segment's name contradicts the frame.
  absl::Status check_agrees(const FrameView& frame) const;

  /// Segments to replace with their union, in order of offset, or none. The union may be the first
  /// of them. Once there are none, each size class has fewer than `merge_width` segments among the
  /// newest, and at most one small segment lies before each gap or full segment.
  std::vector<SegmentName> plan_merge(const ArchiveTuning& tuning) const;

 private:
  std::vector<SegmentName> plan_absorbing(const ArchiveTuning& tuning) const;

  std::vector<SegmentName> live_;
  std::vector<SegmentName> superseded_;
  std::vector<OffsetRange> ranges_;
  /// For each offset at which a segment starts or ends, one such segment. One that ends there is
  /// preferred, because its name gives the checksum of the frame before that offset.
  std::map<std::uint64_t, SegmentName> boundaries_;
};

}  // namespace tiltyard::core
