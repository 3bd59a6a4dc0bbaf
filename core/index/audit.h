// Checks of a version's index list, whoever wrote it.
#pragma once

#include <string>
#include <vector>

#include "core/index/reuse_history.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// What is wrong with the entries, their bitmaps, the reuse history and the feature flags: one
/// sentence for each problem. `files` is asked for the `external_history_path` of the reuse entry.
std::vector<std::string> audit_indices(const TableState& state, const FileLookup& files);

}  // namespace tiltyard::core
