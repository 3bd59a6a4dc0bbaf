// Checks the files that one version names.
#pragma once

#include <cstdint>

#include "actors/async/files.h"
#include "actors/async/task.h"
#include "core/table/table_state.h"
#include "core/verify/findings.h"

namespace tiltyard::actors {

/// Data files' footers, deletion files, row ids and indices. Returns the number of files.
Task<std::uint64_t> verify_files(Files files, core::StatePtr state, core::Findings& findings);

}  // namespace tiltyard::actors
