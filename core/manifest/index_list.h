// What each operation does to the index list. One step runs before the operation is applied to the
// fragments, and one after.
#pragma once

#include <absl/status/status.h>

#include "core/index/mem_wal.h"
#include "core/index/moved_rows.h"
#include "core/manifest/apply.h"

namespace tiltyard::core {

/// Refuses an operation that the write gate forbids, and withdraws the coverage that the operation
/// is about to make stale.
absl::Status prepare_index_list(Draft& draft, const pb::Transaction& transaction,
                                const ApplyContext& context);

/// Brings the list up to date with an operation that has been applied. `moved` is what
/// `find_moved_rows` returned before that.
absl::Status update_index_list(Draft& draft, const pb::Transaction& transaction,
                               const MovedRows& moved, const ApplyContext& context);

/// The stamp for system entries that change in the draft's version.
EntryStamp entry_stamp_of(Draft& draft);

}  // namespace tiltyard::core
