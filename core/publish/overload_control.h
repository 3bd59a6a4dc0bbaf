// Keeps the writer's batches small enough to meet their deadlines.
//
// When submissions come faster than they can be committed, each batch is larger and slower than the
// last, until all of its work is done too late. So once most of a large batch has missed its
// deadline, only so many submissions are under way at a time. As with TCP's window, that limit
// falls sharply after a miss and then grows again. It counts only those whose timeout is about as
// short as that batch's, so that a caller with time to spare is not slowed by one that has none.
//
// Even to fail a submission costs the writer some time. So while many of those wait in vain,
// admission is told to refuse a share of them on their callers' threads.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "core/publish/load_shedder.h"

namespace tiltyard::core {

/// When a submission arrived, and by when it must be answered.
struct Timing {
  Duration timeout() const { return deadline - submitted; }

  Instant submitted{0};
  Instant deadline = Instant::max();
};

/// Admission lets in only `share` of the submissions that this applies to. Refusing them evenly,
/// and not all from some point on, leaves some that are fresh when the next batch starts.
struct Throttle {
  bool applies_to(const Timing& timing, std::size_t in_flight) const {
    return timing.submitted < until && timing.timeout() <= up_to_timeout &&
           in_flight > above_in_flight;
  }

  double share = 1;
  std::size_t above_in_flight = 0;
  Duration up_to_timeout{0};
  Instant until = Instant::min();
};

class OverloadControl {
 public:
  /// Fewer than `least_limit` submissions are never taken for the cause of a missed deadline.
  explicit OverloadControl(std::size_t least_limit) : least_limit_(least_limit) {}

  bool is_limited(const Timing& timing) const;
  /// How many more submissions that are limited may start. At least one if none is under way.
  std::size_t room() const;
  /// As `LoadShedder::cutoff`.
  Instant cutoff(Instant now, Instant latest) const { return shedder_.cutoff(now, latest); }
  const Throttle& throttle() const { return throttle_; }

  /// So many submissions expired or were shed before they could start.
  void waited_in_vain(std::size_t count) { waited_in_vain_ += count; }
  void started(std::vector<Timing> batch, Instant now);
  /// Submissions are taken to finish in the order in which they started.
  void finished(std::size_t count, Instant now);

 private:
  struct Limit {
    std::size_t submissions = 0;
    /// The median timeout of the batch that missed.
    Duration timeout{0};
    Instant set_at{0};
  };

  struct Started {
    LoadShedder::Round round;
    std::size_t unfinished = 0;
    std::size_t limited = 0;
    /// How many submissions were under way once it had started.
    std::size_t load = 0;
    /// The limit, if the batch left no room under it.
    std::optional<std::size_t> filled_limit;
    /// Of the member whose deadline is the median.
    Timing median;
  };

  void adjust_throttle(const Started& batch, Instant now);
  void adjust_limit(const Started& batch, Instant now);

  std::size_t least_limit_;
  LoadShedder shedder_;
  std::optional<Limit> limit_;
  Throttle throttle_;

  std::deque<Started> batches_;
  std::size_t under_way_ = 0;
  std::size_t limited_under_way_ = 0;
  std::size_t waited_in_vain_ = 0;
  /// The quickest recent batch, which is taken for the part of the time that size does not affect.
  Duration quickest_ = std::chrono::hours(1);
};

}  // namespace tiltyard::core
