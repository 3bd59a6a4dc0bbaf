// Lets a submission with an old read version wait for its history while others go ahead.
//
// The wait only spares the others. A submission waits once at most, and whatever history it then
// still lacks is read before its group is closed, as for any other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "core/resolve/open_group.h"

namespace tiltyard::core {

/// The oldest version that must be in the history for the submission to be judged at `head`. That
/// is `head` itself if the log has its receipt, or if it is too old in any case.
std::uint64_t history_needed_by(const Waiting& waiting, std::uint64_t head);

/// Begins the wait of each that needs more than `near` versions which `history` lacks. Returns how
/// many those are.
std::size_t begin_history_waits(std::deque<Waiting>& queue, const History& history,
                                std::uint64_t head, std::uint64_t near);
/// The oldest version that is waited for, if any is.
std::optional<std::uint64_t> oldest_awaited(const std::deque<Waiting>& queue, std::uint64_t head);
/// Ends the wait of each that needs nothing older than `reached`, and returns how many.
std::size_t end_history_waits(std::deque<Waiting>& queue, std::uint64_t head,
                              std::uint64_t reached);

}  // namespace tiltyard::core
