// Leaves other writers room to commit.
//
// A stock writer needs about three round trips from finding the head to putting its manifest, and
// loses if any version lands meanwhile. Nothing shows that it tried. So some share of the time must
// be *open*: a rival who starts then gets through. Gaps between our versions count for as much as
// they exceed those round trips, and when they have fallen short for a while, we pause.
#pragma once

#include <chrono>
#include <optional>

namespace tiltyard::core {

class Courtesy {
 public:
  /// Spans of time, and readings of a steady clock.
  using Time = std::chrono::nanoseconds;

  /// How long a listing took. If that is as short as on a local disk, no pause is ever due.
  void observe_round_trip(Time took);
  void rival_published(Time now) { rival_seen_at_ = now; }
  /// Our put that was sent at `sent` won.
  void published(Time sent);

  /// The next put should not be sent before this, which may be past.
  Time next_put() const { return next_put_; }

 private:
  std::optional<Time> round_trip_;
  std::optional<Time> rival_seen_at_;
  std::optional<Time> last_put_;
  /// Open time that is owed.
  Time debt_{0};
  Time next_put_ = Time::min();
};

}  // namespace tiltyard::core
