// What counts as proof of where a Rewrite put its rows. Equal row counts alone do not.
#pragma once

#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "core/change/row_map.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

/// The evidence of where one group's rows went, strongest first.
struct RowEvidence {
  bool stable_row_ids = false;
  /// The survivors, if the reuse entry has an ordered record of the group.
  std::optional<RowsByFragment> recorded;
  /// The submitter's mapping, or null.
  const std::vector<RowAddress>* sources = nullptr;
  bool promised_in_order = false;
};

/// The live rows of the group's old fragments, by the deletion files that the group names.
absl::StatusOr<RowsByFragment> scanned_rows(const pb::RewriteGroup& group,
                                            const Deletions& deletions);

/// Nothing if there is no evidence. Fails if the evidence does not fit the group.
absl::StatusOr<std::optional<RowMap>> prove_row_map(const pb::RewriteGroup& group,
                                                    const RowsByFragment& scanned,
                                                    const RowEvidence& evidence);

}  // namespace tiltyard::core
