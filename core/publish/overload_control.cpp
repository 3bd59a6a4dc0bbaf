#include "core/publish/overload_control.h"

#include <algorithm>
#include <utility>

#include "core/base/invariant.h"

namespace tiltyard::core {
namespace {

// The factors by which the limit changes.
constexpr double kFastestGrowth = 2;
constexpr double kFastestFall = 0.75;
constexpr double kCutAfterMiss = 0.5;
/// A small batch that is slow more likely met a slow store than was too large. So a small limit
/// keeps growing a little, until a deadline is really missed.
constexpr std::size_t kSmallLimit = 256;
constexpr double kSlowestSmallGrowth = 1 + (1.0 / 32);

/// More are admitted than the limit has room for, since some will have waited too long.
constexpr double kAdmittedPerPlace = 1.5;
constexpr double kLeastShare = 1.0 / 64;

double ratio_of(Duration part, Duration whole) {
  return static_cast<double>(part.count()) /
         static_cast<double>(std::max(whole, Duration(1)).count());
}

Duration median_of(std::vector<Duration>& values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void OverloadControl::started(Batch batch, Instant now) {
  INVARIANT(batch.size > 0 && batch.deadlines.size() <= std::min(batch.size, room()));
  under_way_ += batch.deadlines.size();
  Started& added = batches_.emplace_back(Started{.round = {.began = now},
                                                 .unfinished = batch.size,
                                                 .with_deadline = batch.deadlines.size(),
                                                 .load = under_way_});
  if (!batch.deadlines.empty()) {
    added.filled_the_limit = room() == 0;
    added.round.earliest_deadline = std::ranges::min(batch.deadlines);
    added.median_deadline = median_of(batch.deadlines);
    added.median_timeout = median_of(batch.timeouts);
  }
  adjust_throttle(added, batch.arrivals);
}

void OverloadControl::adjust_throttle(const Started& batch, std::size_t arrivals) {
  if (!batch.filled_the_limit) {
    throttle_.share = std::min(throttle_.share * kAdmittedPerPlace, 1.0);
    return;
  }
  const double offered = static_cast<double>(std::max<std::size_t>(arrivals, 1)) / throttle_.share;
  const double wanted = kAdmittedPerPlace * static_cast<double>(limit_);
  throttle_ = {.share = std::clamp(wanted / offered, kLeastShare, 1.0),
               .above_in_flight = limit_,
               .up_to_timeout = 2 * std::min(batch.median_timeout, Duration::max() / 2)};
}

void OverloadControl::finished(std::size_t count, Instant now) {
  while (count > 0) {
    INVARIANT(!batches_.empty());
    Started& oldest = batches_.front();
    const std::size_t its_share = std::min(count, oldest.unfinished);
    count -= its_share;
    oldest.unfinished -= its_share;
    if (oldest.unfinished > 0) return;

    under_way_ -= oldest.with_deadline;
    shedder_.finished(oldest.round, now);
    adjust_limit(oldest, now);
    batches_.pop_front();
  }
}

void OverloadControl::adjust_limit(const Started& batch, Instant now) {
  const Duration took = now - batch.round.began;
  // It creeps up, so that a store or a table that has become slower is noticed.
  quickest_ = std::min(took, quickest_ + (quickest_ / 64) + Duration(1));
  // The aim is for a batch's size to cost two fifths of the time that its fixed part leaves over.
  const double headroom = ratio_of((batch.median_timeout - quickest_) / 5 * 2, took - quickest_);
  const auto load_times = [&batch](double factor) {
    return static_cast<std::size_t>(static_cast<double>(batch.load) * factor) + 1;
  };

  // A batch that began before the last cut says nothing about the limit that was then set.
  if (batch.round.began < last_cut_) return;
  if (now >= batch.median_deadline) {
    limit_ = load_times(kCutAfterMiss * std::min(ratio_of(batch.median_timeout, took), 1.0));
    last_cut_ = now;
  } else if (batch.filled_the_limit) {
    const double least = batch.load < kSmallLimit ? kSlowestSmallGrowth : kFastestFall;
    limit_ = load_times(std::clamp(headroom, least, kFastestGrowth));
    shedder_.stay_wary();
  } else if (!shedder_.is_wary()) {
    limit_ = kUnlimited;
  }
}

}  // namespace tiltyard::core
