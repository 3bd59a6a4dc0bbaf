// The five ways in which Lance writes a list of 64-bit numbers.
#pragma once

#include <cstdint>
#include <span>

#include <absl/status/statusor.h>

#include "core/format/row_sequence.h"
#include "tiltyard/row_ids.pb.h"

namespace tiltyard::core {

/// How many numbers the segment lists one by one. Reading it takes memory for each.
std::uint64_t listed_in(const pb::U64Segment& segment);

/// Reads the segments of one sequence, which may hold no more rows than a fragment.
class U64SegmentReader {
 public:
  /// Adds the segment's numbers to `numbers`.
  absl::Status read(const pb::U64Segment& segment, RowIds& numbers);

 private:
  absl::Status read_holes(const pb::U64Segment::RangeWithHoles& range, RowIds& numbers);
  absl::Status read_bitmap(const pb::U64Segment::RangeWithBitmap& range, RowIds& numbers);
  absl::Status read_list(const pb::U64Array& array, RowIds& numbers);
  /// Adds the numbers from `start` up to `end`.
  absl::Status add(std::uint64_t start, std::uint64_t end, RowIds& numbers);

  std::uint64_t rows_ = 0;
};

/// A small segment that holds `runs`, of which there is at least one. Several are listed number
/// by number, so they should be short.
pb::U64Segment segment_of(std::span<const RowIds::Run> runs);

}  // namespace tiltyard::core
