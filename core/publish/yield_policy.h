// When to stop publishing, so that a rival gets a version in.
//
// A stock writer loses whenever a version lands during the few round trips of its attempt, and then
// backs off. Beside a coordinator that publishes back to back it would never win. So once it is
// seen to try, we yield until it has. We then take at least one version before yielding again.
#pragma once

#include <optional>

#include "core/base/instant.h"

namespace tiltyard::core {

class YieldPolicy {
 public:
  /// With zero, we never yield.
  explicit YieldPolicy(Duration max_yield) : max_yield_(max_yield) {}

  void rival_tried(Instant now) { rival_tried_at_ = now; }
  void rival_published();
  void published(Instant now);
  /// No rival's version came. There is no further yield for as long as this one took, so that a
  /// writer that keeps failing can take at most half of our time.
  void yielded_in_vain(Instant began, Instant now);

  /// Whether a put that is sent now follows the last so closely that it may shut a rival out.
  bool is_crowding(Instant now) const;
  /// Until when the next put should wait for a rival's version. Nothing if it need not.
  std::optional<Instant> yield_until(Instant now) const;

 private:
  Duration max_yield_;
  std::optional<Instant> rival_tried_at_;
  std::optional<Instant> published_at_;
  bool head_is_ours_ = false;
  Instant no_yield_before_ = Instant::min();
};

}  // namespace tiltyard::core
