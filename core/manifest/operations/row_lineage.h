// Row lineage: each row's stable id, and its two stamps, which are the versions that created it and
// last changed it. Tables without stable row ids have none. New rows never keep the stamps that
// their writer staged, since it could not know which version it would get.
#pragma once

#include <cstdint>
#include <span>

#include <absl/status/statusor.h>

#include "core/change/validate/fragment_checks.h"
#include "core/format/bitmap.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

bool has_stable_row_ids(const Draft& draft);
/// Gives the first of `count` consecutive ids that no row has had.
absl::StatusOr<std::uint64_t> take_row_ids(Draft& draft, std::uint64_t count);
void clear_lineage(pb::DataFragment& fragment);

/// Gives every row of a new fragment a new id, and the draft's version as both stamps.
absl::Status start_lineage(Draft& draft, pb::DataFragment& fragment);

/// Sets the lineage of an Update's new fragments. A row that comes with an id was moved from one of
/// `sources`, and keeps its `created_at`. The other rows are new. Unless `moved` is null, each such
/// id must be that of a row in `moved`.
absl::Status continue_lineage(Draft& draft, Fragments& fragments,
                              std::span<const pb::DataFragment* const> sources,
                              const RowsByFragment* moved);

/// Sets `last_updated_at` to the draft's version at `offsets`. Without offsets, or without earlier
/// stamps, every row takes it.
absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment, const Bitmap* offsets);
/// The same, at the offsets that `bitmaps` has for the fragment, or throughout if it has none.
absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment,
                           const OffsetBitmaps& bitmaps);

}  // namespace tiltyard::core
