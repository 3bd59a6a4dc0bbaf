// Withdrawing index coverage from fragments whose values were rewritten in place.
//
// An index that went on claiming such a fragment would give wrong answers and no error. Each
// function here adds a warning for each segment that loses something.
#pragma once

#include <absl/status/status.h>

#include "core/index/ledger.h"
#include "core/index/rewritten_fields.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// What is known about where the rows of retired fragments went.
struct Lineage {
  bool walkable() const { return exists && ledger != nullptr && ledger->complete(); }

  /// The table has a tagged reuse entry, so its bitmaps may name retired fragments.
  bool exists = false;
  const Ledger* ledger = nullptr;
};

/// Takes `fragments` out of the bitmap of each segment that has one of `fields`, by exact id.
/// Emptied segments stay.
absl::Status prune_updated_fields_from_indices(IndexList& segments, const Bitmap& fragments,
                                               const FieldIds& fields, Warnings& warnings);

/// Takes each rewritten fragment out of the bitmaps, along with the retired fragments whose rows
/// went into it. If the lineage is not walkable, every retired fragment goes. A segment that is
/// left empty is dropped, unless it is needed to keep its index defined.
absl::Status withdraw_rewritten_coverage(IndexList& segments, const Lineage& lineage,
                                         const Bitmap& live, const RewriteList& rewrites,
                                         Warnings& warnings);

/// Withdraws the coverage that `rewrites` make stale, both for a commit and for a new index that is
/// rebased. Without a lineage this is `prune_updated_fields_from_indices`. With one it is
/// `withdraw_rewritten_coverage`, for the rewritten fields and their descendants.
absl::Status withdraw_in_place_rewrites(IndexList& segments, const RewriteList& rewrites,
                                        const FieldTree& schema, const Bitmap& live,
                                        const Lineage& lineage, Warnings& warnings);

}  // namespace tiltyard::core
