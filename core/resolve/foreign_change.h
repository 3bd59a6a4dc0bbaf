// What another writer's version changed, worked out from its transaction and its manifest.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/log/stored_version.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

/// The fragments whose deletion files `foreign_change` asks for.
std::vector<pb::DataFragment> deletions_needed(const StoredVersion& version);

struct ForeignContext {
  const Deletions& deletions;
  /// The version's reuse history, if that is in a file of its own and could be read.
  std::optional<std::string_view> external_history;
  /// The option of `TableOptions`: a promise that other writers' Rewrites keep rows in order.
  bool others_keep_row_order = false;
};

/// `version` must have a transaction.
absl::StatusOr<Change> foreign_change(const StoredVersion& version, const ForeignContext& context);

}  // namespace tiltyard::core
