// Converts between the plain values of tiltyard/indices.h and those that `core` works on.
#pragma once

#include <absl/status/statusor.h>

#include "core/index/reuse_history.h"
#include "core/table/table_state.h"
#include "tiltyard/indices.h"

namespace tiltyard::indices {

/// Returns null if `version` is null.
absl::StatusOr<core::StatePtr> state_of(const TableVersion* version);
TableVersion version_of(const core::TableState& state);

/// `files` must outlive the result.
core::FileLookup lookup_in(const Files& files);

}  // namespace tiltyard::indices
