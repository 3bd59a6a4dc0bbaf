// Checks the files that one version names.
#pragma once

#include <cstdint>

#include "core/table/table_state.h"
#include "core/verify/findings.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Checks names, data files' footers and blobs, deletion files, row ids and indices. Returns the
/// number of files.
Task<std::uint64_t> verify_files(Files files, core::StatePtr state, core::Findings& findings);

}  // namespace tiltyard::io
