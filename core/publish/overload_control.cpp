#include "core/publish/overload_control.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

// The factors by which the limit changes.
constexpr double kFastestGrowth = 2;
constexpr double kFastestFall = 0.75;
constexpr double kCutAfterMiss = 0.5;

/// More are admitted than the limit has room for, since some will have waited too long.
constexpr double kAdmittedPerPlace = 1.5;
constexpr double kLeastShare = 1.0 / 64;

double ratio_of(Duration part, Duration whole) {
  return static_cast<double>(part.count()) /
         static_cast<double>(std::max(whole, Duration(1)).count());
}

}  // namespace

bool OverloadControl::is_limited(const Timing& timing) const {
  return limit_ && timing.timeout() <= 2 * limit_->timeout;
}

std::size_t OverloadControl::room() const {
  if (!limit_) return std::numeric_limits<std::size_t>::max();
  return limit_->submissions - std::min(limit_->submissions, limited_under_way_);
}

void OverloadControl::started(std::vector<Timing> batch, Instant now) {
  const auto limited = static_cast<std::size_t>(
      std::ranges::count_if(batch, [this](const Timing& timing) { return is_limited(timing); }));
  INVARIANT(!batch.empty() && limited <= room());
  under_way_ += batch.size();
  limited_under_way_ += limited;

  const auto median = batch.begin() + (std::ssize(batch) / 2);
  std::ranges::nth_element(batch, median, {}, &Timing::deadline);
  Started& added = batches_.emplace_back(
      Started{.round = {now, std::ranges::min(batch, {}, &Timing::deadline).deadline},
              .unfinished = batch.size(),
              .limited = limited,
              .load = under_way_,
              .median = *median});
  if (limit_ && limited > 0 && room() == 0) added.filled_limit = limit_->submissions;
  adjust_throttle(added, now);
}

void OverloadControl::adjust_throttle(const Started& batch, Instant now) {
  const std::size_t in_vain = std::exchange(waited_in_vain_, 0);
  if (!limit_) return;
  // While there is room under the limit, it is not their number that makes submissions wait.
  const double started_share = batch.filled_limit ? static_cast<double>(batch.limited) /
                                                        static_cast<double>(batch.limited + in_vain)
                                                  : 1;
  const double share = now < throttle_.until ? throttle_.share : 1;
  throttle_ = {.share = std::clamp(share * started_share * kAdmittedPerPlace, kLeastShare, 1.0),
               .above_in_flight = limit_->submissions,
               .up_to_timeout = 2 * limit_->timeout,
               .until = now + (2 * limit_->timeout)};
}

void OverloadControl::finished(std::size_t count, Instant now) {
  INVARIANT(count <= under_way_);
  under_way_ -= count;
  while (count > 0) {
    Started& oldest = batches_.front();
    const std::size_t its_share = std::min(count, oldest.unfinished);
    count -= its_share;
    oldest.unfinished -= its_share;
    if (oldest.unfinished > 0) return;

    limited_under_way_ -= oldest.limited;
    shedder_.finished(oldest.round, now);
    adjust_limit(oldest, now);
    batches_.pop_front();
  }
}

void OverloadControl::adjust_limit(const Started& batch, Instant now) {
  const Duration took = now - batch.round.began;
  // It creeps up, so that a store or a table that has become slower is noticed.
  quickest_ = std::min(took, quickest_ + (quickest_ / 64) + Duration(1));
  // A batch that began before the limit was set says nothing about it.
  if (limit_ && batch.round.began < limit_->set_at) return;
  const auto scaled = [this](std::size_t count, double factor) {
    return std::max(static_cast<std::size_t>(static_cast<double>(count) * factor) + 1,
                    least_limit_);
  };

  if (now >= batch.median.deadline && batch.load >= least_limit_) {
    const Duration timeout = batch.median.timeout();
    const double cut = kCutAfterMiss * std::min(ratio_of(timeout, took), 1.0);
    limit_ = Limit{.submissions = scaled(batch.load, cut), .timeout = timeout, .set_at = now};
  } else if (limit_ && batch.filled_limit) {
    // The aim is for a batch's size to cost two fifths of the time that its fixed part leaves over.
    const double headroom = ratio_of((limit_->timeout - quickest_) / 5 * 2, took - quickest_);
    limit_->submissions =
        scaled(*batch.filled_limit, std::clamp(headroom, kFastestFall, kFastestGrowth));
    shedder_.stay_wary();
  } else if (!shedder_.is_wary()) {
    limit_.reset();
  }
}

}  // namespace tiltyard::core
