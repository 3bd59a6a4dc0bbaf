#include "actors/outcome_table.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::actors {

void OutcomeTable::add(const std::vector<PendingOutcomePtr>& outcomes) {
  // Sweeping only when the table has doubled keeps the cost of each outcome constant.
  if (outcomes_.size() >= sweep_at_) {
    absl::erase_if(outcomes_, [](const auto& entry) { return entry.second->answered(); });
    sweep_at_ = (2 * outcomes_.size()) + 256;
  }
  for (const PendingOutcomePtr& outcome : outcomes) {
    const bool is_new = outcomes_.emplace(outcome->id(), outcome).second;
    INVARIANT(is_new);
  }
}

bool OutcomeTable::is_pending(core::SubmissionId id) const {
  const PendingOutcome* pending = find(id);
  return pending != nullptr && !pending->answered();
}

void OutcomeTable::answer(core::SubmissionId id, Outcome outcome) {
  if (PendingOutcome* pending = find(id)) pending->answer(std::move(outcome));
}

bool OutcomeTable::mark_sent(const std::vector<core::Reply>& members) {
  const bool all_marked = std::ranges::all_of(members, [this](const core::Reply& member) {
    PendingOutcome* pending = find(member.id);
    return pending != nullptr && pending->mark_sent();
  });
  if (!all_marked) mark_unsent(members);
  return all_marked;
}

void OutcomeTable::mark_unsent(const std::vector<core::Reply>& members) {
  for (const core::Reply& member : members) {
    if (PendingOutcome* pending = find(member.id)) pending->mark_unsent();
  }
}

PendingOutcome* OutcomeTable::find(core::SubmissionId id) const {
  const auto found = outcomes_.find(id);
  return found == outcomes_.end() ? nullptr : found->second.get();
}

}  // namespace tiltyard::actors
