// Makes sure of the files that callers staged.
#pragma once

#include <span>
#include <vector>

#include <absl/status/status.h>

#include "actors/async/files.h"
#include "actors/async/task.h"
#include "core/resolve/member.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

// `members` must outlive either task.

/// For each member, whether its files exist with their stated sizes and rows.
Task<std::vector<absl::Status>> check_staged_files(const Files& store,
                                                   std::span<const core::MemberPtr> members);

/// For each member, whether its files are now durable.
Task<std::vector<absl::Status>> sync_staged_files(const Files& store,
                                                  std::span<const core::MemberPtr> members,
                                                  const TableOptions& options);

}  // namespace tiltyard::actors
