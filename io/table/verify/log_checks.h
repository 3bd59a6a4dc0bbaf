// Checks a table's log, in itself and against the manifests that are left.
#pragma once

#include <cstdint>

#include "core/verify/findings.h"
#include "io/table/log_view.h"

namespace tiltyard::io {

/// Returns the number of records. The arguments must outlive the task.
Task<std::uint64_t> verify_log(const Files& files, LogView& log, core::Findings& findings);

}  // namespace tiltyard::io
