// The one Lance transaction that a version records for all its members.
//
// Lance's writers check for conflicts against that record, and never replay it. So it need not
// reproduce the version, but it must conflict with everything that any one member conflicts with.
#pragma once

#include <span>

#include "core/change/change.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

/// `applied` are the changes that made `draft`: a single one, or several that fold.
pb::Transaction folded_record(std::span<const Change> applied, const Draft& draft);

}  // namespace tiltyard::core
