// Lets the coroutines of one actor take turns, in the order in which they ask.
#pragma once

#include <deque>
#include <functional>
#include <utility>

#include "io/async/pending.h"
#include "io/async/task.h"

namespace tiltyard::io {

class AsyncMutex {
 public:
  explicit AsyncMutex(Post post) : post_(std::move(post)) {}

  /// It must be awaited, and be followed by `unlock`.
  Pending<Nothing> lock() {
    Pending<Nothing> turn;
    turns_.push_back(turn.completion(post_));
    if (turns_.size() == 1) turns_.front()({});
    return turn;
  }

  void unlock() {
    turns_.pop_front();
    if (!turns_.empty()) turns_.front()({});
  }

 private:
  Post post_;
  /// The first is that of the holder.
  std::deque<std::function<void(Nothing)>> turns_;
};

}  // namespace tiltyard::io
