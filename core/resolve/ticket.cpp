#include "core/resolve/ticket.h"

#include <utility>

#include "core/base/outcomes.h"

namespace tiltyard::core {

void Ticket::answer(Outcome outcome) {
  if (state_.exchange(State::kAnswered) != State::kAnswered) deliver(std::move(outcome));
}

void Ticket::give_up(std::string_view reason) {
  const State was = state_.exchange(State::kAnswered);
  if (was == State::kWaiting) deliver(failure(std::string(reason)));
  if (was == State::kSent) {
    deliver(doubt(std::string(reason) + " while its manifest was being written", true));
  }
}

void Ticket::deliver(Outcome outcome) {
  outcome.uuid = uuid_;
  std::exchange(done_, nullptr)(std::move(outcome));
}

}  // namespace tiltyard::core
