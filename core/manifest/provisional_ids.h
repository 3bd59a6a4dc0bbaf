// Gives a staged change the ids that its staging area's fragments and rows really got.
//
// A staging area numbers fragments and rows onwards from its pinned version, and a draft numbers
// them onwards from its own counters. Both go in the same order with nothing in between, so all
// fragment ids shift by one amount, and all row ids by another.
#pragma once

#include "core/change/change.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

NextIds next_ids(const Draft& draft);

/// `staged` has provisional ids, and the stages before it have been applied to `draft`. `first` is
/// where the draft's numbering stood before them.
Change with_final_ids(Change staged, NextIds first, const Draft& draft);

}  // namespace tiltyard::core
