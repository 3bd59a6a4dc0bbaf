// The rows that a Delete or an Update names in its intent: by address, as bitmaps, or both.
#pragma once

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// Refuses a malformed bitmap. Whether the rows exist is not checked.
absl::StatusOr<Rows> affected_rows_of(const Intent& intent);

/// Turns many addresses into bitmaps, so that no later step costs in proportion to their number.
/// `affected_rows_of` gives the same as before.
void pack_affected_rows(Intent& intent);

}  // namespace tiltyard::core
