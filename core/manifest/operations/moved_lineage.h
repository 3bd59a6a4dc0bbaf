// When the rows that an Update moves were created.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "core/format/row_ids.h"

namespace tiltyard::core {

/// Finds `created_at` by row id. Costs follow the runs of ids and stamps, not the number of rows.
class MovedLineage {
 public:
  /// Of the rows of `sources` that are in `moved`, or of all their rows if that is null.
  static absl::StatusOr<MovedLineage> of(std::span<const pb::DataFragment* const> sources,
                                         const RowsByFragment* moved);

  /// Refuses an id that none of those rows has.
  absl::StatusOr<RowVersions> created_at(const RowIds& ids) const;

 private:
  /// Rows with consecutive ids, and one stamp.
  struct Cohort {
    std::uint64_t first_id;
    std::uint64_t end_id;
    std::uint64_t created_at;
  };

  absl::Status add(const pb::DataFragment& source, const Bitmap* offsets);

  std::vector<Cohort> cohorts_;  // In order of both first and end id.
};

/// Refuses a row id that occurs twice among the sequences.
absl::Status check_distinct(std::span<const RowIds> sequences);

}  // namespace tiltyard::core
