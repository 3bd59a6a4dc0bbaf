// Makes sure of the files that callers staged.
#pragma once

#include <vector>

#include <absl/status/status.h>

#include "actors/async/files.h"
#include "actors/async/task.h"
#include "core/resolve/member.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

/// For each member, whether its files exist with their stated sizes and rows. A null one passes.
/// The members must outlive the task.
Task<std::vector<absl::Status>> check_staged_files(const Files& store,
                                                   std::vector<const core::Member*> members);

/// For each member, whether its files are now durable.
Task<std::vector<absl::Status>> sync_staged_files(const Files& store,
                                                  std::vector<core::MemberPtr> members,
                                                  const TableOptions& options);

}  // namespace tiltyard::actors
