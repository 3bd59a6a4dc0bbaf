// Keeps submissions in order while one of them has to wait.
#pragma once

#include <cstdint>
#include <deque>

#include <absl/container/flat_hash_set.h>

#include "core/resolve/open_group.h"

namespace tiltyard::core {

/// It is shown the queue's submissions in order.
class Holdback {
 public:
  /// Its caller's later submissions must wait too.
  void behind_caller(const PreparedCommit& member) { callers_.insert(member.caller); }
  /// So must those, and every later row write, which might have one of its keys.
  void behind_row_write(const PreparedCommit& member) {
    behind_caller(member);
    holds_row_writes_ = true;
  }

  /// Whether it must wait. If so, its caller's later submissions must too.
  bool holds(const PreparedCommit& member) {
    if (holds_row_writes_ && member.writes_rows()) behind_caller(member);
    return callers_.contains(member.caller);
  }

 private:
  absl::flat_hash_set<std::uint64_t> callers_;
  bool holds_row_writes_ = false;
};

/// Brings `Waiting::held` up to date. Call it before closing a group.
void mark_held(std::deque<Waiting>& queue);

}  // namespace tiltyard::core
