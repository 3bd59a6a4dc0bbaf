// Which rows a Delete or an Update takes away.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

/// The offsets that a staged copy of a fragment deletes, beyond those of the fragment as `seen`.
absl::StatusOr<Bitmap> newly_deleted(const pb::DataFragment& staged, const pb::DataFragment& seen,
                                     const Deletions& deletions);

/// Sets `change.rows`, from its post-images, the fragments that it removes, and `affected`.
absl::Status diff_rows(Change& change, const std::vector<RowAddress>& affected,
                       const Deletions& deletions);

}  // namespace tiltyard::core
