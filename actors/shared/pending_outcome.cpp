#include "actors/shared/pending_outcome.h"

#include <utility>

#include "core/base/outcomes.h"

namespace tiltyard::actors {

void PendingOutcome::answer(Outcome outcome) {
  if (state_.exchange(State::kAnswered) != State::kAnswered) deliver(std::move(outcome));
}

void PendingOutcome::give_up(std::string_view reason) {
  const State was = state_.exchange(State::kAnswered);
  if (was == State::kWaiting) deliver(core::failure(std::string(reason)));
  if (was == State::kSent) {
    deliver(core::doubt(std::string(reason) + " while its manifest was being written"));
  }
}

void PendingOutcome::deliver(Outcome outcome) {
  outcome.uuid = uuid_;
  if (outcome.status == Outcome::Status::kFailed && in_doubt_->contains(uuid_)) {
    outcome.status = Outcome::Status::kUnknown;
    outcome.retryable = !in_doubt_->is_final();
    outcome.message += "; an earlier submission of this uuid may yet commit";
  }
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace tiltyard::actors
