// What a sound manifest satisfies, whoever wrote it. None of this needs another file.
#pragma once

#include "core/table/table_state.h"
#include "core/verify/findings.h"

namespace tiltyard::core {

/// The schema, the counters, the feature flags, and how fragments store the schema's fields.
void verify_manifest(const TableState& state, Findings& findings);

}  // namespace tiltyard::core
