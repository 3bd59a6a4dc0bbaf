// Matches rows with a table's columns, by name.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "core/columns/batch.h"

namespace tiltyard::core {

/// Which of the table's columns the rows may leave out.
enum class MayOmit : std::uint8_t { kNothing, kNullable, kAnything };

/// The rows under the table's own fields, and in its order. Types must be equal, apart from the
/// width of offsets and the names of lists' items. A null is refused only where there is one and
/// the table allows none, whatever the rows declare.
///
/// It is unsupported, and not invalid, to leave out something that stock Lance would do without.
absl::StatusOr<Batch> bind_rows(const Batch& rows, const FieldTree& table, MayOmit may_omit);

/// Refuses names that Lance allows no column of a new table.
absl::Status check_new_columns(const ColumnType& row);

}  // namespace tiltyard::core
