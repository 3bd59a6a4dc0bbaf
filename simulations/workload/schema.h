// The model's columns and rows, in the forms that tiltyard takes.
#pragma once

#include <vector>

#include "core/columns/batch.h"
#include "simulations/stock/scan.h"

namespace tiltyard::sim {

/// A column of this name is declared the primary key.
inline constexpr const char* kPrimaryKeyName = "primary";

pb::Schema schema_of(const Columns& columns);
core::Batch batch_of(const Columns& columns, const std::vector<Cells>& rows);

}  // namespace tiltyard::sim
