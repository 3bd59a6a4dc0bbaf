// Segments that go along with a Rewrite: their bitmaps swap its old fragments for its new ones.
//
// A segment that holds only part of a group cannot follow it, and makes the Rewrite invalid. The
// Rewrite has been applied, so its new fragments are numbered.
#pragma once

#include <absl/status/status.h>

#include "core/index/ledger.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// With stable row ids every segment follows, unless it is address-based or of unknown kind.
absl::Status follow_stable_row_ids(IndexList& indices, const pb::Rewrite& rewrite,
                                   const FieldTree& schema, Warnings& warnings);

/// Without stable row ids, only the segments that the job remapped follow, and they take on their
/// new files. A segment that has since been dropped is skipped. So is one that Lance may have
/// remapped wrongly, because `ledger` shows that an earlier remapping of those rows was deferred.
absl::Status follow_remapped_segments(IndexList& indices, const pb::Rewrite& rewrite,
                                      const Ledger& ledger, const FieldTree& schema,
                                      Warnings& warnings);

}  // namespace tiltyard::core
