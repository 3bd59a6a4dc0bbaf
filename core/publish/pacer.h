// When to start on the submissions that wait.
//
// Callers that block come back all at once after each version. Starting on the first of them would
// split them into two groups that take turns, each paying for a whole manifest. So a batch waits,
// briefly, for as many as were lately in flight. A lone caller never waits.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

namespace tiltyard::core {

class Pacer {
 public:
  /// Spans of time, and readings of a steady clock.
  using Time = std::chrono::nanoseconds;

  struct Settings {
    Time max_linger{0};
    /// The least time from one batch to the next.
    Time interval{0};
    /// This many start even while earlier ones are being published.
    std::size_t eager_batch = 0;
    /// None start while this many earlier ones are unfinished.
    std::size_t max_unfinished = 0;
  };

  explicit Pacer(const Settings& settings) : settings_(settings) {}

  void observe(std::size_t in_flight);
  void started(std::size_t batch, Time now);
  void finished(std::size_t members, Time now);
  /// For closing: from now on nothing waits for company.
  void hurry();

  std::size_t unfinished() const { return unfinished_; }
  /// When that many should start, which may be past. Nothing if more must finish first.
  std::optional<Time> start_of(std::size_t waiting) const;

 private:
  Settings settings_;
  std::size_t unfinished_ = 0;
  std::size_t expected_ = 0;  // The most in flight since the last batch started.
  std::optional<Time> last_start_;
  Time linger_end_{0};
};

}  // namespace tiltyard::core
