#include "core/stage/courtesy.h"

#include <algorithm>

namespace tiltyard::core {
namespace {

constexpr int kRivalRoundTrips = 3;
/// Each pause wastes a rival's round trips once, so a few long ones cost less than many short.
constexpr int kRoundTripsOwedBeforePause = 8;
/// One part in so many is open.
constexpr int kPartsAlone = 5;
constexpr int kPartsBesideRival = 2;
/// Longer than stock Lance backs off.
constexpr std::chrono::seconds kRivalRemembered{30};
/// Below this, a rival's time goes on its own work, of which round trips tell nothing.
constexpr std::chrono::milliseconds kLeastRoundTrip{2};
constexpr Courtesy::Time kLongestPause = std::chrono::seconds(2);

}  // namespace

void Courtesy::observe_round_trip(Time took) {
  // It falls at once and rises slowly, since delays and retries only ever add to a sample.
  round_trip_ = round_trip_ ? std::min(took, *round_trip_ + (*round_trip_ / 16) + Time(1)) : took;
}

void Courtesy::published(Time sent) {
  const Time gap = sent - last_put_.value_or(sent);
  last_put_ = sent;
  if (!round_trip_ || *round_trip_ < kLeastRoundTrip) return;
  const Time needed = kRivalRoundTrips * *round_trip_;
  const bool has_rival = rival_seen_at_ && sent - *rival_seen_at_ < kRivalRemembered;
  const int parts = has_rival ? kPartsBesideRival : kPartsAlone;
  debt_ = std::max(debt_ + (gap / parts) - std::max(gap - needed, Time(0)), Time(0));
  if (debt_ <= kRoundTripsOwedBeforePause * *round_trip_) return;
  // The pause is time too, of which its share is owed.
  next_put_ = sent + std::min((debt_ + needed) * parts / (parts - 1), kLongestPause);
}

}  // namespace tiltyard::core
