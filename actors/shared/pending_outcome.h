// A submission's right to exactly one outcome.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "actors/shared/uuids_in_doubt.h"
#include "core/resolve/prepared_commit.h"
#include "tiltyard/outcome.h"

namespace tiltyard::actors {

/// A deadline in the writer races with the put in the log writer, and this decides between them.
/// Safe on any thread.
///
/// A caller who is told `failed` may remove the transaction's files. So while an earlier submission
/// of the same uuid is in doubt, `unknown` is delivered in place of `failed`.
class PendingOutcome {
 public:
  PendingOutcome(core::SubmissionId id, std::string uuid,
                 std::shared_ptr<const UuidsInDoubt> in_doubt, std::function<void(Outcome)> done)
      : id_(id), uuid_(std::move(uuid)), in_doubt_(std::move(in_doubt)), done_(std::move(done)) {}
  PendingOutcome(const PendingOutcome&) = delete;
  PendingOutcome(PendingOutcome&&) = delete;
  PendingOutcome& operator=(const PendingOutcome&) = delete;
  PendingOutcome& operator=(PendingOutcome&&) = delete;
  /// Gives up, so that a submission is still answered if its actors die.
  ~PendingOutcome() { give_up("the coordinator stopped"); }

  core::SubmissionId id() const { return id_; }
  bool answered() const { return state_ == State::kAnswered; }

  /// Does nothing if there was an answer before.
  void answer(Outcome outcome);
  /// Answers `unknown` if the submission's manifest has been sent, and `failed` if not.
  void give_up(std::string_view reason);

  /// Call before sending the manifest. False if already answered: it must then not be sent.
  [[nodiscard]] bool mark_sent() { return change(State::kWaiting, State::kSent); }
  /// Call once the manifest certainly did not land.
  void mark_unsent() { change(State::kSent, State::kWaiting); }

 private:
  enum class State : std::uint8_t { kWaiting, kSent, kAnswered };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void deliver(Outcome outcome);

  core::SubmissionId id_;
  std::string uuid_;
  std::shared_ptr<const UuidsInDoubt> in_doubt_;
  std::function<void(Outcome)> done_;
  std::atomic<State> state_ = State::kWaiting;
};

using PendingOutcomePtr = std::shared_ptr<PendingOutcome>;

}  // namespace tiltyard::actors
