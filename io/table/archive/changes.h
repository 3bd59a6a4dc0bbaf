// Reads what a log record changed, wherever that is stored.
#pragma once

#include <absl/status/statusor.h>

#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/log.pb.h"

namespace tiltyard::io {

/// The arguments must outlive the task.
Task<absl::StatusOr<pb::AppliedChanges>> read_changes(const Files& files,
                                                      const pb::LogRecord& record);

}  // namespace tiltyard::io
