#include "core/publish/put_schedule.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {

PutSchedule::Advice PutSchedule::advise(Outbox& outbox) {
  if (draining_) return Advice::kPut;
  if (last_put_ && outbox.now < *last_put_ + settings_.interval) {
    wake_at(*last_put_ + settings_.interval, outbox);
    return Advice::kWaitForInterval;
  }
  return advise_on_yield(outbox);
}

PutSchedule::Advice PutSchedule::advise_on_yield(Outbox& outbox) {
  if (yield_ && yield_->next_scan && outbox.now >= *yield_->next_scan) {
    yield_->next_scan.reset();
    return Advice::kScanForRival;
  }
  const std::optional<Instant> end = yield_policy_.yield_until(outbox.now);
  if (!end) {
    // Had the rival's version come, a rewind would have ended the yield.
    if (const auto ended = std::exchange(yield_, std::nullopt)) {
      outbox.count(Counter::kYieldedInVain);
      yield_policy_.yielded_in_vain(ended->began, outbox.now);
    }
    return Advice::kPut;
  }
  if (!yield_) {
    outbox.count(Counter::kYielded);
    yield_ = Yield{.began = outbox.now};
  }
  if (!yield_->next_scan) {
    // Scans grow rarer as the yield goes on, so a long one costs some dozens of listings.
    const Duration pause = ((outbox.now - yield_->began) / 8) + ((*end - yield_->began) / 1024);
    yield_->next_scan = std::min(outbox.now + pause, *end);
  }
  wake_at(*yield_->next_scan, outbox);
  return Advice::kWaitForRival;
}

/// Advice is asked for again after every event, and one timer is enough.
void PutSchedule::wake_at(Instant time, Outbox& outbox) {
  if (std::exchange(last_wake_, time) != time || time <= outbox.now)
    outbox.emit(effect::WakeAt{time});
}

void PutSchedule::built(const Candidate& candidate) {
  if (candidate.has_version())
    rival_detector_.ignore(candidate.head.state->header.transaction_file());
}

void PutSchedule::putting(const Candidate& candidate, Outbox& outbox) {
  last_put_ = outbox.now;
  if (!yield_policy_.is_crowding(outbox.now)) {
    rival_detector_.forget_last_page();
  } else if (!listed_during_put_of_) {
    listed_during_put_of_ = candidate.head.version();
    outbox.emit(effect::ListAttempts{rival_detector_.after(), settings_.attempts_listed});
  }
}

void PutSchedule::on(event::AttemptsListed listed, Outbox& outbox) {
  INVARIANT(listed_during_put_of_.has_value());
  const std::uint64_t version = *std::exchange(listed_during_put_of_, std::nullopt);
  // A failed listing is not repeated. At worst a rival goes unseen until the next put's listing.
  if (listed.page.ok() && rival_detector_.shows_new_attempt(*std::move(listed.page), version))
    yield_policy_.rival_tried(outbox.now);
}

void PutSchedule::rival_published(const HeadScan& scan) {
  yield_policy_.rival_published();
  for (const VersionPtr& version : scan.versions)
    rival_detector_.ignore(version->state->header.transaction_file());
}

}  // namespace tiltyard::core
