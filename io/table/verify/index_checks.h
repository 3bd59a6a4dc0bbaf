// Checks a version's indices against the versions before it.
#pragma once

#include <absl/status/status.h>

#include "core/format/paths.h"
#include "core/table/table_state.h"
#include "core/verify/findings.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Runs a `core::ReuseAudit`. Fails only if the store does.
Task<absl::Status> verify_reuse_records(Files files, core::Naming naming, core::StatePtr state,
                                        core::Findings& findings);

}  // namespace tiltyard::io
