// Works out which columns a change writes in place. This goes by its data files, since what it
// declares may be wrong.
#pragma once

#include <absl/status/status.h>

#include "core/change/change.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

/// For a Delete or an Update whose rows are known. Keeps only the post-images that have new column
/// files, and sets an Update's mode, `fields_modified` and changed offsets to match them.
absl::Status diff_columns(Change& change);

/// Refuses a Merge that does more than write columns, or more than `leave_new_rows_null` allows.
absl::Status diff_merge(Change& change, const Deletions& deletions);

}  // namespace tiltyard::core
