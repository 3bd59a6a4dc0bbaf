// The submissions that wait because upkeep has paused the table's writes.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "actors/messages.h"

namespace tiltyard::actors {

/// Submissions move between this and the writer's queue, and keep their order of arrival. Upkeep's
/// own never wait, nor do those that name a pause which is in force.
class PausedQueue {
 public:
  void set_pause(std::uint64_t id, core::Instant until) {
    pauses_[id] = until;
    has_changed_ = true;
  }
  /// From now on nothing waits.
  void end_pauses() { has_ended_ = has_changed_ = true; }

  /// Puts the submission here, or at the end of `ready`.
  void add(Arrival arrival, std::deque<Arrival>& ready);
  /// Applies the pauses that have begun or ended. Returns when the next one ends.
  std::optional<core::Instant> update(core::Instant now, std::deque<Arrival>& ready);
  void drop_answered();

 private:
  std::map<std::uint64_t, core::Instant> pauses_;
  std::deque<Arrival> paused_;
  bool has_changed_ = false;
  bool has_ended_ = false;
};

}  // namespace tiltyard::actors
