// Which rows a Rewrite copied, and where it provably put them.
#pragma once

#include <absl/status/status.h>

#include "core/change/diff.h"

namespace tiltyard::core {

/// Sets `change.scanned`, and `change.row_maps` if every group has a proof.
absl::Status diff_rewrite(Change& change, const Intent& intent, const DiffInputs& inputs);

}  // namespace tiltyard::core
