// The newest version, as callers' threads see it.
#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "core/table/head.h"

namespace tiltyard::actors {

/// The log writer sets it before it answers anyone about a version. Safe on any thread.
class VisibleHead {
 public:
  void set(core::Head head) {
    const std::scoped_lock lock(mutex_);
    // Swapping lets the old head be freed outside the lock.
    std::swap(head_, head);
    if (listener_) listener_();
  }

  /// Replaces the one listener. `set` calls it under the lock, so it may only signal.
  void on_change(std::function<void()> listener) {
    const std::scoped_lock lock(mutex_);
    listener_ = std::move(listener);
  }

  core::Head get() const {
    const std::scoped_lock lock(mutex_);
    return head_;
  }

 private:
  mutable std::mutex mutex_;
  core::Head head_;
  std::function<void()> listener_;
};

}  // namespace tiltyard::actors
