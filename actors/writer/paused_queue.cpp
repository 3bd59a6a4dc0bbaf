#include "actors/writer/paused_queue.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tiltyard::actors {

void PausedQueue::add(Arrival arrival, std::deque<Arrival>& ready) {
  const bool goes_ahead =
      pauses_.empty() || arrival.is_upkeep || pauses_.contains(arrival.pause_id);
  (goes_ahead ? ready : paused_).push_back(std::move(arrival));
}

std::optional<core::Instant> PausedQueue::update(core::Instant now, std::deque<Arrival>& ready) {
  const auto is_over = [&](const auto& pause) { return has_ended_ || pause.second <= now; };
  has_changed_ |= std::erase_if(pauses_, is_over) > 0;
  if (std::exchange(has_changed_, false)) {
    std::deque<Arrival> all = std::exchange(paused_, {});
    std::ranges::move(ready, std::back_inserter(all));
    ready.clear();
    std::ranges::sort(all, {}, [](const Arrival& arrival) { return arrival.outcome->id(); });
    for (Arrival& arrival : all) add(std::move(arrival), ready);
  }
  std::optional<core::Instant> next;
  for (const auto& [id, until] : pauses_) next = std::min(until, next.value_or(until));
  return next;
}

void PausedQueue::drop_answered() {
  std::erase_if(paused_, [](const Arrival& arrival) { return arrival.outcome->answered(); });
}

}  // namespace tiltyard::actors
