// The newest version, as callers' threads see it.
#pragma once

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
  }

  core::Head get() const {
    const std::scoped_lock lock(mutex_);
    return head_;
  }

 private:
  mutable std::mutex mutex_;
  core::Head head_;
};

}  // namespace tiltyard::actors
