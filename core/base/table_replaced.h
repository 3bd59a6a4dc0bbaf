// The error of a table that is not the one that was opened.
#pragma once

#include <absl/status/status.h>

#include "tiltyard/errors.h"

namespace tiltyard::core {

/// `is_table_replaced` recognizes it.
absl::Status table_replaced(
    absl::string_view message = "the table was dropped or replaced since it was opened");

}  // namespace tiltyard::core
