// Bridges a callback, on any thread, to a coroutine on its own actor.
#pragma once

#include <coroutine>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace tiltyard::io {

/// Runs a function on the thread of control that owns some coroutines, later. It is safe on any
/// thread, and drops the function if the owner is gone.
using Post = std::function<void(std::function<void()>)>;

/// The result of a call that is already under way. It may be awaited once, or dropped.
template <class Result>
class Pending {
 public:
  Pending() = default;
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&&) = delete;
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() {
    if (slot_) slot_->waiter = nullptr;
  }

  /// The callback to give to the call.
  std::function<void(Result)> completion(Post post) const {
    return [slot = slot_, post = std::move(post)](Result result) {
      // The owner reads the result only once `ready` is set, which is after the post.
      slot->result.emplace(std::move(result));
      post([slot] {
        slot->ready = true;
        if (slot->waiter) std::exchange(slot->waiter, nullptr).resume();
      });
    };
  }

  auto operator co_await() const {
    struct Awaiter {
      Slot* slot;
      bool await_ready() const { return slot->ready; }
      void await_suspend(std::coroutine_handle<> waiter) const { slot->waiter = waiter; }
      Result await_resume() const { return std::move(slot->result.value()); }
    };
    return Awaiter{slot_.get()};
  }

 private:
  struct Slot {
    std::optional<Result> result;
    bool ready = false;
    std::coroutine_handle<> waiter;
  };

  std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

}  // namespace tiltyard::io
