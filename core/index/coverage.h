// The fragments that indices cover once their bitmaps are translated through the reuse history, as
// readers translate them.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

#include "core/index/ledger.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// By index name, the fragments that the index covers. Its coverage is unknown if that of any of
/// its segments is. `ledger` is the history of the list's reuse entry.
absl::StatusOr<std::map<std::string, Coverage>> effective_coverage(const IndexList& indices,
                                                                   const Ledger& ledger);

/// Replaces each bitmap with its translation through a legacy reuse history. This must come before
/// coverage is withdrawn from a compacted fragment: until then the bitmap names only the fragments
/// that it replaced.
absl::Status translate_legacy_bitmaps(IndexList& indices, const Ledger& ledger);

}  // namespace tiltyard::core
