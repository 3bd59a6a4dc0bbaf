// The rows that one row write adds to the table, as the resolver hands them to the builder.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "core/columns/batch.h"
#include "tiltyard/version.h"

namespace tiltyard::core {

/// The `number`th row that the group's `write`th row write inserted, both counted from 0.
struct Insertion {
  std::uint32_t write = 0;
  std::uint32_t number = 0;
};

struct NewRow {
  /// Its values' place in the write's rows.
  std::uint32_t source = 0;
  /// Whose stable id and `created_at` it takes: a row of the base, or one that the group inserted.
  std::variant<RowAddress, Insertion> origin;
  /// A later write of the group has replaced or deleted it, so no version would ever show it.
  bool is_replaced = false;
};

struct WrittenRows {
  /// Under the table's fields.
  Batch rows;
  /// A key that matched several rows has one for each. Those that are replaced are left out once
  /// the group is closed.
  std::vector<NewRow> new_rows;
};

}  // namespace tiltyard::core
