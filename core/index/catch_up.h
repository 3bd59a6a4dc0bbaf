// How far each index has caught up with the MemWAL.
//
// The WAL discards an SSTable once every index is known to hold its rows. Nothing ties generations
// to fragments, so the only proof is that an index covers all that some transaction read: it then
// holds whatever had been compacted by that version. The records are derived at each commit, never
// claimed, so they cannot go stale.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/index/mem_wal.h"
#include "core/index/segment.h"
#include "core/table/table_state.h"
#include "tiltyard/indices.h"

namespace tiltyard::core {

using indices::LogicalIndices;
using indices::SegmentCoverage;

/// System entries are left out.
absl::StatusOr<LogicalIndices> logical_index_segments(const IndexList& indices);

/// Works out the catch-up records of the final list anew. An index that is as it was `before`
/// keeps its record, and one that covers all of `read_state` (which may be null) earns that
/// version's generations. The entry is rewritten only if the records change.
absl::Status apply_mem_wal_index_coverage(IndexList& indices, const LogicalIndices& before,
                                          const TableState* read_state, const EntryStamp& stamp);

/// Deletes the records of indices whose bitmaps were repaired after the build. It never adds any.
absl::Status withdraw_coverage_invalidated_after_build(IndexList& indices,
                                                       const std::vector<std::string>& names,
                                                       const EntryStamp& stamp);

}  // namespace tiltyard::core
