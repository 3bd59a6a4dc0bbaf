// CreateIndex, which adds, replaces and drops segments.
#pragma once

#include <cstdint>
#include <span>

#include <absl/status/status.h>

#include "core/format/bitmap.h"
#include "core/index/ledger.h"
#include "core/table/schema.h"
#include "core/table/table_state.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// Refuses an entry that is malformed, or names a field outside `schema` or a fragment id that has
/// not been issued: whichever fragment got that id later would pass for indexed.
absl::Status check_index_entry(const pb::IndexMetadata& entry, const FieldTree& schema,
                               std::uint64_t next_fragment_id);

/// Refuses a list that repeats a uuid or a system entry.
absl::Status check_distinct_entries(const IndexList& indices);

/// Refuses a segment of `indices` that shares a live fragment with another of its name, once both
/// bitmaps are translated through `ledger`. Searches would find those rows twice, and Lance would
/// "repair" both bitmaps from the index files.
absl::Status check_no_overlap(const pb::IndexMetadata& segment,
                              std::span<const pb::IndexMetadata> indices, const Ledger& ledger,
                              const Bitmap& live);

/// Whether `change` adds a reuse entry, or removes the one in `indices`.
bool replaces_reuse_entry(const pb::CreateIndex& change, const IndexList& indices);

/// Removes the entries whose uuid is among the new or the removed ones of `change`, and then
/// appends the new ones.
absl::Status create_index(IndexList& indices, const pb::CreateIndex& change);

}  // namespace tiltyard::core
