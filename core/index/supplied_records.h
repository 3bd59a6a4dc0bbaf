// What a compaction job adds to the reuse history.
//
// The job hands over a whole entry, made from the one that it read. Only the records of its own
// groups are taken from it, so that nothing recorded meanwhile is erased.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/system_index.pb.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The newest version of a legacy history. Its records must each be of a group of `rewrite`.
absl::StatusOr<std::vector<pb::ReuseGroup>> supplied_legacy_records(
    const pb::ReuseHistory& supplied, const pb::Rewrite& rewrite);

/// The transitions that `supplied` has beyond those of `read`, the history that the job started
/// from. Fails if it drops or alters any of those.
absl::StatusOr<std::vector<pb::ReuseTransition>> supplied_transitions(
    const pb::ReuseHistory& supplied, const pb::ReuseHistory& read);

/// Refuses transitions unless they are sound, and are those of the groups, one to one and in order.
absl::Status check_transitions_of(const std::vector<pb::ReuseTransition>& transitions,
                                  const pb::Rewrite& rewrite);

}  // namespace tiltyard::core
