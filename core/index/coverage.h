// What readers take the index list to cover, once they have been through the reuse history.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "core/index/ledger.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// By name, the fragments that each index answers for. Unknown if any of its segments' is.
/// `ledger` is that of the list's reuse entry.
absl::StatusOr<std::map<std::string, Coverage>> effective_coverage(const IndexList& indices,
                                                                   const Ledger& ledger);

/// Under a legacy entry, stores the bitmaps as readers see them. Coverage of a compacted fragment
/// cannot be withdrawn until then, since the bitmap does not name it.
absl::Status translate_legacy_bitmaps(IndexList& indices, const Ledger& ledger);

}  // namespace tiltyard::core
