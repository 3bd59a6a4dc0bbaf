// Keeping coverage across a Rewrite that remaps no index, by recording where its rows went.
//
// Readers then translate the addresses that they find in every index. Lance does not get that right
// for every kind of index, so a record is written only for the kinds that are known to work.
// docs/indices.md lists what goes wrong for the rest.
//
// No segment can opt out of a record. One that holds a group's rows without covering them would go
// on finding them at their new addresses, where pylance 0.38 finds them again by scanning. So a
// group gets a record only if every segment that may hold its rows follows it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/index/segment.h"
#include "core/table/table_state.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::core {

/// The table config key that lists more kinds of index to defer remapping for, at the table's own
/// risk: any of "btree", "ngram", "fulltext" and "vector", with commas between.
inline constexpr const char* kDeferRemapKey = "tiltyard.defer_index_remap";

/// Why a segment that covers some of `group` cannot follow a legacy record of it. Nothing if it
/// can.
std::optional<std::string> why_not_follow_record(const pb::IndexMetadata& segment,
                                                 const Bitmap& covered,
                                                 const pb::RewriteGroup& group,
                                                 const pb::Manifest& manifest);

/// The record of a group that kept the order of `survivors`. Nothing if they do not fill its new
/// fragments, or if readers would take its old fragments in another order.
std::optional<pb::ReuseGroup> ordered_record(const pb::RewriteGroup& group,
                                             const RowsByFragment& survivors);

/// The records to write for an applied Rewrite on an untagged table. `survivors` is null unless it
/// kept order. Every loss of coverage gets a warning.
absl::StatusOr<std::vector<pb::ReuseGroup>> defer_remapping(const IndexList& indices,
                                                            const pb::Rewrite& rewrite,
                                                            const RowsByFragment* survivors,
                                                            const pb::Manifest& manifest,
                                                            Warnings& warnings);

/// Those to write of `records`, which the Rewrite's job made itself. The job has chosen to defer
/// remapping, so kDeferRemapKey is not consulted. Every loss of coverage gets a warning.
absl::StatusOr<std::vector<pb::ReuseGroup>> accept_deferral(
    const IndexList& indices, const pb::Rewrite& rewrite,
    const std::vector<pb::ReuseGroup>& records, const FieldTree& schema, Warnings& warnings);

}  // namespace tiltyard::core
