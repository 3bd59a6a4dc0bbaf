// An actor's way from the ids that pure code speaks of to the callers that wait.
#pragma once

#include <cstddef>
#include <vector>

#include <absl/container/btree_map.h>

#include "actors/shared/pending_outcome.h"
#include "core/resolve/group.h"

namespace tiltyard::actors {

/// It forgets outcomes that have been answered, by whichever actor.
class OutcomeTable {
 public:
  void add(const std::vector<PendingOutcomePtr>& outcomes);

  bool is_pending(core::SubmissionId id) const;
  /// Does nothing if the submission has been answered.
  void answer(core::SubmissionId id, Outcome outcome);

  /// Marks all as sent, or none if any has been answered.
  [[nodiscard]] bool mark_sent(const std::vector<core::Reply>& members);
  void mark_unsent(const std::vector<core::Reply>& members);

 private:
  PendingOutcome* find(core::SubmissionId id) const;

  /// Ordered, so that an actor that dies gives them up in the same order in every run.
  absl::btree_map<core::SubmissionId, PendingOutcomePtr> outcomes_;
  std::size_t sweep_at_ = 0;
};

}  // namespace tiltyard::actors
