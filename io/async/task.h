// Coroutines, so that I/O of several steps reads as straight-line code.
//
// GCC 12 miscompiles some temporaries inside a `co_await` expression. Give a lambda or a braced
// aggregate a name first, and keep `co_await` out of `?:`, `&&` and `||`.
#pragma once

#include <coroutine>
#include <exception>
#include <list>
#include <optional>
#include <utility>

namespace tiltyard::io {

/// The result of a task that has none.
struct Nothing {};

/// A coroutine that starts at once, so tasks made one after another run together. Destroying a
/// task abandons it wherever it is waiting. A task and all that it awaits stay on one actor.
template <class Result>
class [[nodiscard]] Task {
 public:
  class promise_type;  // NOLINT(readability-identifier-naming): the language's name.
  using Handle = std::coroutine_handle<promise_type>;

  class promise_type {  // NOLINT(readability-identifier-naming)
   public:
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    auto final_suspend() noexcept {
      struct ResumeWaiter : std::suspend_always {
        std::coroutine_handle<> await_suspend(Handle self) noexcept {
          return self.promise().waiter_;
        }
      };
      return ResumeWaiter{};
    }
    void return_value(Result result) { result_.emplace(std::move(result)); }
    void unhandled_exception() { exception_ = std::current_exception(); }

   private:
    friend Task;

    std::optional<Result> result_;
    std::exception_ptr exception_;
    std::coroutine_handle<> waiter_ = std::noop_coroutine();
  };

  /// A task that is done, and has no result to take.
  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return !handle_ || handle_.done(); }

  /// Throws what the coroutine threw, if anything.
  void rethrow() const {
    if (handle_ && handle_.promise().exception_) {
      std::rethrow_exception(handle_.promise().exception_);
    }
  }

  /// The result of a task that is done. It can be taken once.
  Result take() const {
    rethrow();
    return std::move(handle_.promise().result_.value());
  }

  auto operator co_await() const {
    struct Awaiter {
      const Task* task;
      bool await_ready() const { return task->done(); }
      void await_suspend(std::coroutine_handle<> waiter) const {
        task->handle_.promise().waiter_ = waiter;
      }
      Result await_resume() const { return task->take(); }
    };
    return Awaiter{this};
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Starts `start()` as `task`, unless the one before is still under way. Throws what either threw.
template <class Start>
void keep_running(Task<Nothing>& task, const Start& start) {
  if (!task.done()) return;
  task.rethrow();
  task = start();
  task.rethrow();
}

/// Removes the tasks that are done. Throws what any of them threw.
inline void forget_done(std::list<Task<Nothing>>& tasks) {
  tasks.remove_if([](const Task<Nothing>& task) {
    task.rethrow();
    return task.done();
  });
}

}  // namespace tiltyard::io
