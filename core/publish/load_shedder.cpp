#include "core/publish/load_shedder.h"

#include <algorithm>

namespace tiltyard::core {

void LoadShedder::finished(const Round& round, Instant now) {
  const Duration took = now - round.began;
  // One slow round may be a stall that is over, so it takes a second to be believed in full.
  const Duration believed = std::min(took, 2 * std::max(estimate_, last_took_));
  estimate_ = std::max(believed, estimate_ * 3 / 4);
  last_took_ = took;
  wary_rounds_ = now >= round.earliest_deadline ? kWaryRounds : std::max(wary_rounds_ - 1, 0);
}

Instant LoadShedder::cutoff(Instant now, Instant latest) const {
  if (!is_wary() || latest <= now) return Instant::min();
  const Duration most_left = latest - now;
  const Duration margin = 2 * estimate_ * wary_rounds_ / kWaryRounds;
  // If nobody has the full margin, those with half of the best margin are still tried.
  const Duration half_of_best = (estimate_ / 2) + (most_left / 2);
  return now + std::min({margin, half_of_best, most_left});
}

}  // namespace tiltyard::core
