// Tells apart errors that share a status code.
#pragma once

#include <absl/status/status.h>

namespace tiltyard {

/// Whether the call failed because the table is not the one that was opened, or that its log was
/// written for: it was dropped, and perhaps made again. The code is FailedPrecondition. The handle
/// fails for good, so open the table again.
bool is_table_replaced(const absl::Status& status);

}  // namespace tiltyard
