// How an operation that has ended wakes the coroutine that waits for it.
#pragma once

#include <coroutine>
#include <utility>

namespace tiltyard::server {

/// Wakes one coroutine, or lets its next wait return at once. Its address serves as the tag of a
/// gRPC operation, and the wait then gives that operation's `ok`. For its loop's thread only.
class Signal {
 public:
  void set(bool ok = true) {
    ok_ = ok;
    is_set_ = true;
    if (waiter_) std::exchange(waiter_, nullptr).resume();
  }

  auto wait() {
    struct Awaiter {
      Signal* signal;
      bool await_ready() const { return signal->is_set_; }
      void await_suspend(std::coroutine_handle<> waiter) const { signal->waiter_ = waiter; }
      bool await_resume() const {
        signal->is_set_ = false;
        return signal->ok_;
      }
    };
    return Awaiter{this};
  }

 private:
  bool is_set_ = false;
  bool ok_ = false;
  std::coroutine_handle<> waiter_;
};

}  // namespace tiltyard::server
