// Reads a data file's footer, and none of its columns.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Errors name the path. `tail` is the end of the file, and is all that is needed if it has the
/// whole footer.
Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path,
                                                       Contents tail);
Task<absl::StatusOr<core::DataFileFooter>> read_footer(const Files& files, std::string path);

}  // namespace tiltyard::io
