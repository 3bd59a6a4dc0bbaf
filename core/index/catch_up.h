// How far each index has caught up with the MemWAL.
//
// The WAL discards an SSTable once every index is known to hold its rows. Nothing records which
// fragments a generation went into. So the only proof is that an index covers every fragment of the
// version that some transaction read: it then holds whatever had been compacted by that version.
// Each commit derives the records again, and no writer supplies them, so they cannot go stale.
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

/// Recomputes the catch-up records in `indices`, the list after the operation. An index whose
/// segments are the same as in `before` keeps its record. One that covers every fragment of
/// `read_state` (which may be null) is credited with the generations compacted by that version. The
/// MemWAL entry is rewritten only if the records change.
absl::Status apply_mem_wal_index_coverage(IndexList& indices, const LogicalIndices& before,
                                          const TableState* read_state, const EntryStamp& stamp);

/// Deletes the records of indices whose bitmaps were repaired after the build. It never adds any.
absl::Status withdraw_coverage_invalidated_after_build(IndexList& indices,
                                                       const std::vector<std::string>& names,
                                                       const EntryStamp& stamp);

}  // namespace tiltyard::core
