#include "core/resolve/holdback.h"

namespace tiltyard::core {

void mark_held(std::deque<Waiting>& queue) {
  Holdback holdback;
  for (Waiting& waiting : queue) {
    if (waiting.history_wait == Waiting::HistoryWait::kWaiting)
      holdback.behind_caller(*waiting.member);
    if (waiting.awaits_keys) holdback.behind_row_write(*waiting.member);
    waiting.held = holdback.holds(*waiting.member);
    waiting.was_ever_held |= waiting.held;
  }
}

}  // namespace tiltyard::core
