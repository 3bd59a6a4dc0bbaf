// Applies a change to a draft, by making the Lance transaction that has the same effect on that
// draft, and applying it. Each fragment is taken from the draft, and the change supplies only its
// differences, so a stale copy of a fragment cannot undo another commit.
#pragma once

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/manifest/apply.h"
#include "core/manifest/draft_deletions.h"
#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// What `apply` needs for this change, apart from external files.
ApplyContext context_of(const Change& change);

/// `check_applicable` must have passed. Returns the change as applied, and adds what the submitter
/// should know to `receipt`. After an error the draft is unusable.
absl::StatusOr<Change> apply_change(const Change& change, const ApplyContext& context, Draft& draft,
                                    DraftDeletions& deletions, Outcome& receipt);

}  // namespace tiltyard::core
