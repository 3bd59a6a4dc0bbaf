// Checks and syncs the files that callers staged, those of many commits in one request.
#pragma once

#include <span>
#include <vector>

#include <absl/status/status.h>

#include "core/change/named_files.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// The files of each of several commits. They must outlive the task that is given them.
using FileLists = std::vector<std::span<const core::NamedFile>>;

/// For each list, whether its files exist with their stated sizes. A new data file must also have
/// the footer that is expected of it, and its blobs. That takes one read of most files.
Task<std::vector<absl::Status>> check_staged_files(const Files& store, FileLists lists);

/// For each list, whether its files are now durable. DataLoss means that one never will be,
/// unless it is written again.
Task<std::vector<absl::Status>> sync_staged_files(const Files& store, FileLists lists);

}  // namespace tiltyard::io
