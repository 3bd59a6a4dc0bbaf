// One number for each physical row of a fragment, held as runs.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"

namespace tiltyard::core {

/// Within a run, each row's number is `Step` more than the one before. Costs follow the number of
/// runs and of intervals of offsets, never the number of rows.
template <std::uint64_t Step>
class RowSequence {
 public:
  struct Run {
    std::uint64_t offset;
    std::uint64_t count;
    /// The number of the row at `offset`.
    std::uint64_t first;

    friend bool operator==(const Run&, const Run&) = default;
  };

  RowSequence() = default;
  /// One run.
  RowSequence(std::uint64_t first, std::uint64_t count) { append(first, count); }
  static RowSequence of(const std::vector<std::uint64_t>& values);

  std::uint64_t size() const {
    return runs_.empty() ? 0 : runs_.back().offset + runs_.back().count;
  }
  /// In order of offset, and as few as can be.
  const std::vector<Run>& runs() const { return runs_; }
  /// `offset` must be less than the size.
  std::uint64_t at(std::uint64_t offset) const;
  /// Every number. For sequences that are known to be short.
  std::vector<std::uint64_t> values() const;

  void append(std::uint64_t first, std::uint64_t count = 1);
  void append(const RowSequence& other) { append_slice(other, 0, other.size()); }
  /// Adds `count` of `other`'s rows, from `offset` on. They must all exist.
  void append_slice(const RowSequence& other, std::uint64_t offset, std::uint64_t count);

  /// The rows at `offsets`. Refuses an offset that the sequence lacks.
  absl::StatusOr<RowSequence> only(const Bitmap& offsets) const;

  // These two also refuse more offsets than kMaxListedRows.

  /// A copy without the rows at `offsets`.
  absl::StatusOr<RowSequence> without(const Bitmap& offsets) const;
  /// A copy that has `value` at each of `offsets`.
  absl::StatusOr<RowSequence> with(const Bitmap& offsets, std::uint64_t value) const
    requires(Step == 0);

  friend bool operator==(const RowSequence&, const RowSequence&) = default;

 private:
  typename std::vector<Run>::const_iterator run_at(std::uint64_t offset) const;
  /// A copy in which each of `offsets` gives way to `copies` rows of `value`.
  absl::StatusOr<RowSequence> spliced(const Bitmap& offsets, std::uint64_t value,
                                      std::uint64_t copies) const;

  std::vector<Run> runs_;
};

/// Stable row ids, which mostly count up.
using RowIds = RowSequence<1>;
/// `created_at` or `last_updated_at` stamps, which mostly repeat.
using RowVersions = RowSequence<0>;

}  // namespace tiltyard::core
