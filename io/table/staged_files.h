// Makes sure of the files that callers staged.
#pragma once

#include <span>
#include <vector>

#include <absl/status/status.h>

#include "core/resolve/prepared_commit.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/options.h"

namespace tiltyard::io {

// `members` must outlive either task.

/// For each member, whether its files exist with their stated sizes and rows.
Task<std::vector<absl::Status>> check_staged_files(
    const Files& store, std::span<const core::PreparedCommitPtr> members);

/// For each member, whether its files are now durable.
Task<std::vector<absl::Status>> sync_staged_files(const Files& store,
                                                  std::span<const core::PreparedCommitPtr> members,
                                                  const TableOptions& options);

}  // namespace tiltyard::io
