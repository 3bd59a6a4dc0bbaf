// Keeps the writer's batches small enough to meet their deadlines.
//
// When submissions come faster than they can be committed, each batch is larger and slower than the
// last, until all of its work is done too late. So once most of a batch has missed its deadline,
// only so many submissions are under way at a time. As with TCP's window, that limit falls sharply
// after a miss and then grows again. Submissions without a deadline are not counted.
//
// Even to fail a submission costs the writer some time. So when far more arrive than it can start,
// admission is told to refuse a share of them on their callers' threads.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <limits>
#include <vector>

#include "core/publish/load_shedder.h"

namespace tiltyard::core {

/// While more than `above_in_flight` submissions await their outcome, only `share` of those whose
/// timeout is at most `up_to_timeout` are admitted. Refusing them evenly, and not all from some
/// point on, leaves some that are fresh when the next batch starts.
struct Throttle {
  double share = 1;
  std::size_t above_in_flight = 0;
  Duration up_to_timeout{0};
};

class OverloadControl {
 public:
  struct Batch {
    std::size_t size = 0;
    /// How many submissions have arrived since the batch before.
    std::size_t arrivals = 0;
    /// One element each for the members that have a deadline.
    std::vector<Instant> deadlines;
    std::vector<Duration> timeouts;
  };

  /// How many more submissions with a deadline may start. At least one if none is under way.
  std::size_t room() const { return limit_ > under_way_ ? limit_ - under_way_ : 0; }
  /// As `LoadShedder::cutoff`.
  Instant cutoff(Instant now, Instant latest) const { return shedder_.cutoff(now, latest); }
  const Throttle& throttle() const { return throttle_; }

  void started(Batch batch, Instant now);
  /// Submissions are taken to finish in the order in which they started.
  void finished(std::size_t count, Instant now);

 private:
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

  struct Started {
    LoadShedder::Round round;
    std::size_t unfinished = 0;
    std::size_t with_deadline = 0;
    /// How many with a deadline were under way once it had started.
    std::size_t load = 0;
    bool filled_the_limit = false;
    Instant median_deadline = Instant::max();
    Duration median_timeout{0};
  };

  void adjust_throttle(const Started& batch, std::size_t arrivals);
  void adjust_limit(const Started& batch, Instant now);

  LoadShedder shedder_;
  std::deque<Started> batches_;
  std::size_t under_way_ = 0;
  std::size_t limit_ = kUnlimited;
  Instant last_cut_ = Instant::min();
  /// The quickest recent batch, which is taken for the part of the time that size does not affect.
  Duration quickest_ = std::chrono::hours(1);
  Throttle throttle_;
};

}  // namespace tiltyard::core
