// Checks of fragments against what their files turned out to hold.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include <absl/status/status.h>

#include "core/format/bitmap.h"
#include "core/format/data_file.h"
#include "core/verify/findings.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// Refuses a size that differs from the one that the manifest states. A stated size of 0 means
/// unknown.
absl::Status check_stated_size(std::uint64_t stated, std::uint64_t actual);

/// Refuses a footer that contradicts the manifest's entry, or `rows` unless that is 0.
absl::Status check_footer(const pb::DataFile& file, std::uint64_t rows,
                          const DataFileFooter& footer);

/// Checks the stable row ids and the stamps of a table's fragments. Memory follows the number of
/// runs of ids, not the number of rows.
class RowIdChecker {
 public:
  explicit RowIdChecker(const pb::Manifest& header)
      : version_(header.version()), next_row_id_(header.next_row_id()) {}

  /// Checks one fragment, and collects the ids of its live rows. Deleted rows are left out, because
  /// a row that was moved leaves a deleted copy with the same id.
  absl::Status add(const pb::DataFragment& fragment, const Bitmap& deleted);
  /// Reports the ids that two live rows share.
  void finish(Findings& findings);

 private:
  struct Span {
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t fragment;

    friend auto operator<=>(const Span&, const Span&) = default;
  };

  std::uint64_t version_;
  std::uint64_t next_row_id_;
  std::vector<Span> live_;
};

}  // namespace tiltyard::core
