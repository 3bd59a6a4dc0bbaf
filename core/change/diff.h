// Turns a staged transaction into a change: its difference from the version that it read.
//
// That takes two steps, because files have to be read between them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "core/table/deletions.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// Refuses a transaction that is malformed, or does not fit `read`.
absl::StatusOr<Change> begin_change(const Transaction& transaction, StatePtr read);

/// A row write's change, which needs no finishing. Its rows meet the table only in the resolver.
absl::StatusOr<Change> row_write_change(const Transaction& transaction);

/// What must be read before a change is finished. Paths follow its read version's manifest.
struct DiffNeeds {
  static DiffNeeds of(const Change& change);

  /// Fragments, for their deletion files.
  std::vector<pb::DataFragment> deletions;
  /// The file that holds the history of a Rewrite's reuse entry.
  std::optional<std::string> reuse_history;
};

struct DiffInputs {
  const Deletions& deletions;
  std::optional<std::string_view> reuse_history;
  /// The version that a Restore names.
  StatePtr restored;
};

/// `intent` is that of the transaction from which `change` was begun.
absl::Status finish_change(Change& change, const Intent& intent, const DiffInputs& inputs);

}  // namespace tiltyard::core
