#include "core/publish/yield_policy.h"

namespace tiltyard::core {

void YieldPolicy::rival_published() {
  rival_tried_at_.reset();
  head_is_ours_ = false;
}

void YieldPolicy::published(Instant now) {
  published_at_ = now;
  head_is_ours_ = true;
}

void YieldPolicy::yielded_in_vain(Instant began, Instant now) {
  rival_tried_at_.reset();
  no_yield_before_ = now + (now - began);
}

bool YieldPolicy::is_crowding(Instant now) const {
  // A yield has to cover a rival's back-off too, which is several times its attempt.
  return published_at_ && now - *published_at_ < max_yield_ / 4;
}

std::optional<Instant> YieldPolicy::yield_until(Instant now) const {
  if (!rival_tried_at_ || !head_is_ours_ || now < no_yield_before_) return std::nullopt;
  const Instant end = *rival_tried_at_ + max_yield_;
  return now < end ? std::optional(end) : std::nullopt;
}

}  // namespace tiltyard::core
