// Which segments stay in the list once fields or fragments have gone.
#pragma once

#include <cstdint>
#include <functional>

#include <absl/status/status.h>

#include "core/table/schema.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// Drops the segments that name a field outside `schema`.
void drop_segments_of_missing_fields(IndexList& indices, const FieldTree& schema);

/// Whether some index has several segments. Otherwise `drop_dead_segments` has nothing to drop.
bool has_sibling_segments(const IndexList& indices);

/// Drops the segments that cover no live fragment. If that is all the segments of an index, the
/// oldest stays, so that the index remains defined. Do not call this on a table with a reuse
/// history, where a retired id in a bitmap may stand for live fragments.
absl::Status drop_dead_segments(IndexList& indices,
                                const std::function<bool(std::uint32_t)>& is_live);

}  // namespace tiltyard::core
