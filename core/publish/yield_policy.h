// When to stop publishing, so that a rival gets a version in.
//
// A stock writer loses whenever a version lands during the few round trips of its attempt, and then
// backs off. Beside a coordinator that publishes back to back it would never win. So once it is
// seen to try, we yield until it has. We then take at least one version before yielding again.
#pragma once

#include <chrono>
#include <optional>

namespace tiltyard::core {

class YieldPolicy {
 public:
  /// Spans of time, and readings of a steady clock.
  using Time = std::chrono::nanoseconds;

  /// With zero, we never yield.
  explicit YieldPolicy(Time max_yield) : max_yield_(max_yield) {}

  void rival_tried(Time now) { rival_tried_at_ = now; }
  void rival_published();
  void published(Time now);
  /// No rival came. We go on for as long as we waited, whoever tries meanwhile.
  void yielded_in_vain(Time began, Time now);

  /// Whether a put that is sent now follows the last so closely that it may shut a rival out.
  bool is_crowding(Time now) const;
  /// Until when the next put should wait for a rival's version. Nothing if it need not.
  std::optional<Time> yield_until(Time now) const;

 private:
  Time max_yield_;
  std::optional<Time> rival_tried_at_;
  std::optional<Time> published_at_;
  bool head_is_ours_ = false;
  Time no_yield_before_ = Time::min();
};

}  // namespace tiltyard::core
