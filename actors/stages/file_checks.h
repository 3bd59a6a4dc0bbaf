// Makes sure of the files that callers staged.
#pragma once

#include <vector>

#include <absl/status/status.h>

#include "actors/async/files.h"
#include "actors/async/task.h"
#include "core/resolve/member.h"
#include "core/table/named_files.h"
#include "tiltyard/options.h"

namespace tiltyard::actors {

/// For each file, whether it exists with its stated size and rows. `files` must outlive the task.
Task<std::vector<absl::Status>> check_files(const Files& store, const core::NamedFiles& files);

/// For each member, whether its files are now durable.
Task<std::vector<absl::Status>> sync_staged_files(const Files& store,
                                                  std::vector<core::MemberPtr> members,
                                                  const TableOptions& options);

}  // namespace tiltyard::actors
