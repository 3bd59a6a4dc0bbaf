#include "core/publish/put_schedule.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {

PutSchedule::Advice PutSchedule::advise(Step& step) {
  if (draining_) return Advice::kPut;
  if (last_put_ && step.now < *last_put_ + settings_.interval) {
    wake_at(*last_put_ + settings_.interval, step);
    return Advice::kWaitForInterval;
  }
  return advise_on_yield(step);
}

PutSchedule::Advice PutSchedule::advise_on_yield(Step& step) {
  if (yield_ && yield_->next_scan && step.now >= *yield_->next_scan) {
    yield_->next_scan.reset();
    return Advice::kScanForRival;
  }
  const std::optional<Instant> end = yield_policy_.yield_until(step.now);
  if (!end) {
    // Had the rival's version come, a rewind would have ended the yield.
    if (const auto ended = std::exchange(yield_, std::nullopt)) {
      step.count(Counter::kYieldedInVain);
      yield_policy_.yielded_in_vain(ended->began, step.now);
    }
    return Advice::kPut;
  }
  if (!yield_) {
    step.count(Counter::kYielded);
    yield_ = Yield{.began = step.now};
  }
  if (!yield_->next_scan) {
    // Scans grow rarer as the yield goes on, so a long one costs some dozens of listings.
    const Duration pause = ((step.now - yield_->began) / 8) + ((*end - yield_->began) / 1024);
    yield_->next_scan = std::min(step.now + pause, *end);
  }
  wake_at(*yield_->next_scan, step);
  return Advice::kWaitForRival;
}

/// Advice is asked for again after every event, and one timer is enough.
void PutSchedule::wake_at(Instant time, Step& step) {
  if (std::exchange(last_wake_, time) != time || time <= step.now) step.emit(effect::WakeAt{time});
}

void PutSchedule::built(const Candidate& candidate) {
  if (candidate.has_version())
    rival_detector_.ignore(candidate.head.state->header.transaction_file());
}

void PutSchedule::putting(const Candidate& candidate, Step& step) {
  last_put_ = step.now;
  if (!yield_policy_.is_crowding(step.now)) {
    rival_detector_.forget_last_page();
  } else if (!listing_beside_) {
    listing_beside_ = candidate.head.version();
    step.emit(effect::ListAttempts{rival_detector_.after(), settings_.attempts_listed});
  }
}

void PutSchedule::on(event::AttemptsListed listed, Step& step) {
  INVARIANT(listing_beside_.has_value());
  const std::uint64_t version = *std::exchange(listing_beside_, std::nullopt);
  // A failed listing is not repeated. At worst a rival goes unseen until the next put's listing.
  if (listed.page.ok() && rival_detector_.shows_new_attempt(*std::move(listed.page), version))
    yield_policy_.rival_tried(step.now);
}

void PutSchedule::rival_published(const HeadScan& scan) {
  yield_policy_.rival_published();
  for (const VersionPtr& version : scan.versions)
    rival_detector_.ignore(version->state->header.transaction_file());
}

}  // namespace tiltyard::core
