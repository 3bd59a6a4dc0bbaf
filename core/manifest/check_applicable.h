// Checks that a rebased change can be applied to the draft's fragments.
//
// The resolver checked the change against what other transactions say that they did. This checks it
// against what the table really holds. So a transaction that misdescribes itself, or a stale copy
// of a fragment, causes a conflict and never a lost or revived row.
#pragma once

#include <absl/status/status.h>

#include "core/change/change.h"
#include "core/manifest/draft.h"
#include "core/manifest/draft_deletions.h"

namespace tiltyard::core {

absl::Status check_applicable(const Change& change, const Draft& draft,
                              const DraftDeletions& deletions);

}  // namespace tiltyard::core
