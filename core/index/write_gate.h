// The write gate: which operations may be applied beside which kind of reuse entry.
#pragma once

#include <absl/status/status.h>

#include "core/table/table_state.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// What a Rewrite offers to the reuse history. Its records are always appended to the head's.
struct ReuseUpdate {
  /// The entry that came beside it, if any.
  const pb::IndexMetadata* supplied = nullptr;
  /// The Rewrite provably kept row order, so the commit can write the reuse records for it.
  bool keeps_order = false;
};

/// Refuses an operation that could erase a tagged history, or move rows without extending it.
/// `head` and `indices` describe the version that it would be applied to.
absl::Status check_write_gate(const pb::Manifest& head, const IndexList& indices,
                              const pb::Transaction& transaction, const ReuseUpdate& reuse);

/// Whether a Rewrite on a table with a tagged history has to extend that history. It must if any
/// entry's bitmap holds one of its old fragments, or if any entry's coverage is unknown.
absl::StatusOr<bool> rewrite_needs_transitions(const IndexList& indices,
                                               const pb::Rewrite& rewrite);

/// A Restore bypasses the gate, and takes the target's index list whole. This refuses one whose
/// list cannot be trusted at the head.
absl::Status check_restorable_indices(const TableState& target, const IndexList& head_indices);

}  // namespace tiltyard::core
