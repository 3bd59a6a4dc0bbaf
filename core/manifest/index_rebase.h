// The last step of rebasing a transaction that brings index entries.
#pragma once

#include <absl/status/status.h>

#include "core/change/change.h"
#include "core/manifest/apply.h"

namespace tiltyard::core {

/// Fits `transaction`, a copy of a CreateIndex's or a Rewrite's, to the draft: withdraws what
/// `change.missed` made stale. It may add to the draft's warnings and new files, and no more.
absl::Status rebase_indices(Draft& draft, pb::Transaction& transaction, const Change& change,
                            const ApplyContext& context);

}  // namespace tiltyard::core
