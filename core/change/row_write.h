// A row write: rows as values, to be applied to whatever the table then holds.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/key_index/key.h"
#include "tiltyard/rows.h"

namespace tiltyard::core {

/// As a `Transaction` holds it.
struct RowWrite {
  /// "Insert", "Upsert" or "DeleteKeys".
  std::string_view name() const;
  /// Whether it has to find the table's rows by their key.
  bool looks_up_keys() const { return kind != RowWriteKind::kInsert; }
  /// The memory that it takes, with what the pipeline keeps for each row.
  std::size_t bytes() const;

  RowWriteKind kind = RowWriteKind::kInsert;
  std::shared_ptr<const Batch> rows;
  /// Empty for a plain insert.
  KeyNames key;
};

/// As the writer hands it on.
struct CheckedRowWrite : RowWrite {
  /// Refuses all that is wrong with it on any table: a key column that the rows lack or that has no
  /// key's type, a null key, and a key that comes twice.
  static absl::StatusOr<CheckedRowWrite> of(const RowWrite& write);

  /// One for each row, if it has a key.
  std::vector<Key> keys;
};

}  // namespace tiltyard::core
