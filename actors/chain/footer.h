// Reads a data file's footer, and none of its columns.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "actors/async/files.h"
#include "actors/async/task.h"
#include "core/format/data_file.h"

namespace tiltyard::actors {

/// Errors name the path.
Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path);

}  // namespace tiltyard::actors
