// Applies a change to a draft: makes the Lance transaction that has its effect there, and applies
// that. Fragments come from the draft, and only the differences from the change.
#pragma once

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/manifest/apply.h"
#include "core/manifest/draft_deletions.h"
#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// What `apply` needs for this change, apart from external files.
ApplyContext context_of(const Change& change);

/// `check_fit` must have passed. Returns the change as applied, and adds what the submitter should
/// know to `receipt`. After an error the draft is unusable.
absl::StatusOr<Change> apply_change(const Change& change, const ApplyContext& context, Draft& draft,
                                    DraftDeletions& deletions, Outcome& receipt);

}  // namespace tiltyard::core
