// Which rows a Delete or an Update takes away.
#pragma once

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

/// The offsets that a staged copy of a fragment deletes, beyond those of the fragment as `seen`.
absl::StatusOr<Bitmap> newly_deleted(const pb::DataFragment& staged, const pb::DataFragment& seen,
                                     const Deletions& deletions);

/// Checks that `change.rows`, which the intent named, are live. Then adds to them the rows that the
/// post-images delete, and those of the fragments that the change removes.
absl::Status diff_rows(Change& change, const Deletions& deletions);

}  // namespace tiltyard::core
