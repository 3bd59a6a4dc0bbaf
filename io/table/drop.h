// Removing a table.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Refuses a local table one of whose folders is a symbolic link. `location` is canonical.
absl::Status check_has_no_linked_folder(const std::string& location);

/// Removes the folders that Lance and tiltyard keep in a table. Wherever this stops, what is left
/// is either the table at its newest version or no table, and another call finishes the job.
/// NotFound if there is no table, nor what an earlier call left of one. The store must pin no
/// folder.
Task<absl::Status> drop_table(const Files& files);

}  // namespace tiltyard::io
