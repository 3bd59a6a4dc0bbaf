// What the rows of a table should be, and where each was last seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "tiltyard/outcome.h"
#include "tools/sample_table/row_file.h"

namespace tiltyard::tools {

/// Lends each row to one writer at a time, so that no two changes conflict. Safe on any thread.
class RowModel {
 public:
  struct LocatedRow {
    Row row;
    RowAddress address;
    /// A version in which the row is at that address.
    std::uint64_t version = 0;
  };

  /// Makes rows with new ids. They count as lent until `place` is called for them.
  std::vector<Row> new_rows(std::size_t count);
  /// Lends a random live row. Returns nothing if all are lent.
  std::optional<LocatedRow> borrow();

  /// Records where a commit wrote `rows`: in order, in new fragments of `rows_each` rows. They can
  /// then be lent again.
  void place(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome);
  /// Records that a borrowed row was deleted.
  void erase(std::int64_t id);
  /// Notes where a compaction put `rows`, passing over those that have changed since it read them.
  void relocate(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome);

  /// The live rows, sorted.
  std::vector<Row> rows() const;

 private:
  mutable std::mutex mutex_;
  /// By id. Empty before a row is placed, and after it is erased.
  std::vector<std::optional<LocatedRow>> rows_by_id_;
  std::vector<std::int64_t> idle_;
  std::minstd_rand random_;
};

}  // namespace tiltyard::tools
