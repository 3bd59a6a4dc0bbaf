// Checks the files that hold a data file's larger blobs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Reads the descriptors in `columns` of the data file at `path`, and refuses it if a blob file
/// that they name is missing or too short. Gives the number of those files. Unimplemented means
/// that the descriptors cannot be read, so nothing is known. `footer` must outlive the task.
Task<absl::StatusOr<std::uint64_t>> check_blob_files(const Files& files, std::string path,
                                                     const core::DataFileFooter& footer,
                                                     std::vector<std::uint32_t> columns);

}  // namespace tiltyard::io
