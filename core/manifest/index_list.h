// What every operation does to the index list: one step ahead of it, and one behind.
#pragma once

#include <absl/status/status.h>

#include "core/index/mem_wal.h"
#include "core/index/moved_rows.h"
#include "core/manifest/apply.h"

namespace tiltyard::core {

/// Passes the write gate, and withdraws the coverage that the operation is about to make stale.
absl::Status prepare_index_list(Draft& draft, const pb::Transaction& transaction,
                                const ApplyContext& context);

/// Brings the list up to date with an operation that has been applied. `moved` was found before.
absl::Status update_index_list(Draft& draft, const pb::Transaction& transaction,
                               const MovedRows& moved, const ApplyContext& context);

/// Marks the system entries that change in the draft's version.
EntryStamp stamp_of(Draft& draft);

}  // namespace tiltyard::core
