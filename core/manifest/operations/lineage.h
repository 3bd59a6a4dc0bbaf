// Lineage: each row's stable id, and the versions that made it and last changed it. Tables without
// stable row ids have none. Stamps that a writer staged are never kept: it cannot know the version.
#pragma once

#include <span>

#include <absl/status/status.h>

#include "core/change/validate/fragment_checks.h"
#include "core/format/bitmap.h"
#include "core/manifest/draft.h"

namespace tiltyard::core {

bool has_stable_row_ids(const Draft& draft);
void clear_lineage(pb::DataFragment& fragment);

/// Gives every row of a new fragment a new id, and the draft's version as both stamps.
absl::Status start_lineage(Draft& draft, pb::DataFragment& fragment);

/// For an Update's new fragments. The rows whose ids they bring were moved from `sources`, and
/// keep their `created_at`; the others are new. If given, only `moved` rows may lend their ids.
absl::Status continue_lineage(Draft& draft, Fragments& fragments,
                              std::span<const pb::DataFragment* const> sources, const Rows* moved);

/// Sets `last_updated_at` to the draft's version at `offsets`. Without offsets, or without earlier
/// stamps, every row takes it.
absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment, const Bitmap* offsets);
/// Likewise, at the offsets that `bitmaps` has for the fragment.
absl::Status stamp_updated(const Draft& draft, pb::DataFragment& fragment,
                           const OffsetBitmaps& bitmaps);

}  // namespace tiltyard::core
