// The last step of rebasing a transaction that brings index entries.
#pragma once

#include <absl/status/status.h>

#include "core/change/change.h"
#include "core/manifest/apply.h"

namespace tiltyard::core {

/// Adjusts `transaction`, a copy of the change's, to the draft. For a CreateIndex it withdraws the
/// coverage that `change.missed` made stale, and brings system entries up to date. Other operations
/// need nothing. Of the draft, only the warnings and new files may change.
absl::Status rebase_indices(Draft& draft, pb::Transaction& transaction, const Change& change,
                            const ApplyContext& context);

}  // namespace tiltyard::core
