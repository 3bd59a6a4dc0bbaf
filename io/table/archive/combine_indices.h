// Writes the archive's combined indices, and removes those that are obsolete.
#pragma once

#include <absl/status/status.h>

#include "core/log/segment.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/catalog.h"

namespace tiltyard::io {

/// Writes a few of the shards that are due. It can be stopped anywhere, and run beside any other
/// writer: no answer depends on it, only what a lookup costs. Arguments must outlive the task.
Task<absl::Status> combine_indices(const Files& files, const core::ArchiveTuning& tuning,
                                   Catalog& catalog);

}  // namespace tiltyard::io
