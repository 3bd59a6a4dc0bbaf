// Slows a table's writers while upkeep is behind.
#pragma once

#include <optional>

#include "core/base/instant.h"

namespace tiltyard::core {

/// Writes wait while upkeep is behind, but never for long: each pause has a limit, and is followed
/// by a time without one. So upkeep that is stuck costs speed, and blocks nobody for good.
class BackPressure {
 public:
  explicit BackPressure(Instant longest_pause) : longest_pause_(longest_pause) {}

  /// Returns the new end of the pause, if that has changed.
  std::optional<Instant> update(bool is_behind, Instant now) {
    const bool is_paused = now < paused_until_;
    if (is_paused == is_behind || (is_behind && now < next_pause_at())) return std::nullopt;
    if (is_behind) paused_at_ = now;
    paused_until_ = is_behind ? now + longest_pause_ : now;
    return paused_until_;
  }

  /// No new pause begins before this.
  Instant next_pause_at() const { return paused_until_ + ((paused_until_ - paused_at_) / 4); }

 private:
  Instant longest_pause_;
  Instant paused_at_{0};
  Instant paused_until_{0};
};

}  // namespace tiltyard::core
