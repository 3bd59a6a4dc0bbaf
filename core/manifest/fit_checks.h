// Whether a rebased change fits the draft's fragments.
//
// The resolver judged it by what others say that they did. This judges it by what the table holds,
// so a transaction that misdescribes itself, or a stale copy of a fragment, costs no row.
#pragma once

#include <absl/status/status.h>

#include "core/change/change.h"
#include "core/manifest/draft.h"
#include "core/manifest/draft_deletions.h"

namespace tiltyard::core {

absl::Status check_fit(const Change& change, const Draft& draft, const DraftDeletions& deletions);

}  // namespace tiltyard::core
