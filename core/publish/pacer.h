// Decides when the writer starts on its next batch of submissions.
//
// Callers that block come back all at once after each version. Starting on the first of them would
// split them into two groups that take turns, each paying for a whole manifest. So a batch waits,
// briefly, for as many as were lately in flight. A lone caller never waits.
#pragma once

#include <cstddef>
#include <optional>

#include "core/base/instant.h"

namespace tiltyard::core {

class Pacer {
 public:
  struct Settings {
    /// How long a batch waits for more. On a slow store it waits for a third of what a batch takes.
    Duration linger{0};
    /// The least time from one batch to the next.
    Duration interval{0};
    /// A batch of this size starts even while earlier ones are being published.
    std::size_t eager_batch = 0;
    /// No batch starts while this many earlier submissions are unfinished.
    std::size_t max_unfinished = 0;
  };

  explicit Pacer(const Settings& settings) : settings_(settings) {}

  /// Notes how many submissions await their outcome, which is how many the next batch waits for.
  void observe(std::size_t in_flight);
  void started(std::size_t batch, Instant now);
  /// So many of the batch that was just started will not come back with more.
  void expect_fewer(std::size_t count) { expected_ -= count; }
  void finished(std::size_t members, Instant now);
  /// So many submissions that count as finished are held in the resolver. No batch waits for them.
  void set_held(std::size_t held) { held_ = held; }
  /// For closing: from now on a batch waits neither for the interval nor for more submissions.
  void hurry();

  std::size_t unfinished() const { return unfinished_; }
  std::size_t held() const { return held_; }
  /// When a batch of `waiting` submissions should start, which may be in the past. Nothing if
  /// earlier ones must finish first.
  std::optional<Instant> start_of(std::size_t waiting) const;

 private:
  Settings settings_;
  std::size_t unfinished_ = 0;
  std::size_t held_ = 0;
  std::size_t expected_ = 0;  // The most in flight since the last batch started.
  std::optional<Instant> last_start_;
  Duration took_{0};  // The latest batch, up to its latest report.
  Duration took_before_{0};
  Instant linger_end_{0};
};

}  // namespace tiltyard::core
