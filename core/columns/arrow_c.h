// Reads Arrow's C Data Interface. Its buffers have no sizes, so those have to be trusted.
#pragma once

#include <absl/status/statusor.h>

#include "core/columns/arrow_abi.h"
#include "core/columns/batch.h"

namespace tiltyard::core {

/// Neither releases its arguments.
absl::StatusOr<ColumnType> row_type_from_c(const ArrowSchema* schema);
absl::StatusOr<Batch> batch_from_c(const ArrowSchema* schema, const ArrowArray* array);

}  // namespace tiltyard::core
