// Reads what a log record changed, wherever that is stored.
#pragma once

#include <optional>

#include <absl/status/statusor.h>

#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/log.pb.h"

namespace tiltyard::io {

/// DataLoss if the record's file is missing or damaged. The arguments must outlive the task.
Task<absl::StatusOr<pb::AppliedChanges>> read_changes(const Files& files,
                                                      const pb::LogRecord& record);
/// The same, but gives nothing if a repair has set that file aside.
Task<absl::StatusOr<std::optional<pb::AppliedChanges>>> read_changes_if_kept(
    const Files& files, const pb::LogRecord& record);

}  // namespace tiltyard::io
