// A submission's right to exactly one outcome.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// The one thing that actors share and change: a deadline in the writer races with the put in the
/// log writer, and this decides between them. Safe on any thread.
class Ticket {
 public:
  Ticket(std::string uuid, std::function<void(Outcome)> done)
      : uuid_(std::move(uuid)), done_(std::move(done)) {}
  Ticket(const Ticket&) = delete;
  Ticket(Ticket&&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  Ticket& operator=(Ticket&&) = delete;
  /// Gives up, so that a message dropped on the way to a dead actor is still answered.
  ~Ticket() { give_up("the coordinator stopped"); }

  const std::string& uuid() const { return uuid_; }
  bool answered() const { return state_ == State::kAnswered; }

  /// Does nothing if there was an answer before.
  void answer(Outcome outcome);
  /// Answers `unknown` if the submission's manifest is on its way, and `failed` if not.
  void give_up(std::string_view reason);

  /// Call before sending the manifest. False if already answered: it must then not be sent.
  [[nodiscard]] bool mark_sent() { return change(State::kWaiting, State::kSent); }
  /// Call once the manifest certainly did not land.
  void mark_unsent() { change(State::kSent, State::kWaiting); }

 private:
  enum class State : std::uint8_t { kWaiting, kSent, kAnswered };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void deliver(Outcome outcome);

  std::string uuid_;
  std::function<void(Outcome)> done_;
  std::atomic<State> state_ = State::kWaiting;
};

using TicketPtr = std::shared_ptr<Ticket>;

}  // namespace tiltyard::core
