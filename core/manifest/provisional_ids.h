// Gives a staged change the ids that its staging area's fragments and rows really got.
//
// An area numbers them on from the version that it pinned, and a draft numbers them on from
// wherever it has got to. Both go in the same order with nothing in between, so each kind of id
// moves by one distance.
#pragma once

#include "core/change/change.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

NextIds next_ids(const Draft& draft);

/// `staged` has provisional ids, and the stages before it have been applied to `draft`. `first` is
/// where the draft's numbering stood before them.
Change with_final_ids(Change staged, NextIds first, const Draft& draft);

}  // namespace tiltyard::core
