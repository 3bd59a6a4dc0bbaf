#include "core/resolve/history_wait.h"

#include <algorithm>

#include "core/base/limits.h"

namespace tiltyard::core {

using enum Waiting::HistoryWait;

std::uint64_t history_needed_by(const Waiting& waiting, std::uint64_t head) {
  const std::uint64_t read = waiting.member->oldest_read(head);
  return waiting.archived || head - read > kMaxHistoryVersions ? head : read;
}

std::size_t begin_history_waits(std::deque<Waiting>& queue, const History& history,
                                std::uint64_t head, std::uint64_t near) {
  const bool is_current = !history.empty() && history.newest().link.version + near >= head;
  const std::uint64_t known_from = is_current ? history.oldest().link.version : head;
  std::size_t begun = 0;
  for (Waiting& waiting : queue) {
    if (waiting.history_wait != kNotBegun || history_needed_by(waiting, head) + near >= known_from)
      continue;
    waiting.history_wait = kWaiting;
    ++begun;
  }
  return begun;
}

std::optional<std::uint64_t> oldest_awaited(const std::deque<Waiting>& queue, std::uint64_t head) {
  std::optional<std::uint64_t> oldest;
  for (const Waiting& waiting : queue) {
    if (waiting.history_wait == kWaiting)
      oldest = std::min(oldest.value_or(head), history_needed_by(waiting, head));
  }
  return oldest;
}

std::size_t end_history_waits(std::deque<Waiting>& queue, std::uint64_t head,
                              std::uint64_t reached) {
  std::size_t ended = 0;
  for (Waiting& waiting : queue) {
    if (waiting.history_wait != kWaiting || history_needed_by(waiting, head) < reached) continue;
    waiting.history_wait = kOver;
    ++ended;
  }
  return ended;
}

}  // namespace tiltyard::core
