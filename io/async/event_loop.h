// A simulation's event loop, as the library sees it, and waits that work with or without one.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "io/clock.h"

namespace tiltyard::io {

/// In a simulation one thread does everything, so a caller that waits must run the loop meanwhile.
class EventLoop : public Clock {
 public:
  static constexpr std::chrono::nanoseconds kNoDeadline = std::chrono::nanoseconds::max();

  virtual void after(std::chrono::nanoseconds delay, std::function<void()> step) = 0;
  /// Runs steps until `is_done`, or until the steady time is `deadline`. A step may call this too.
  /// It takes a step even if it is done already, or a loop of refused calls would stop time.
  virtual void run_until(const std::function<bool()>& is_done,
                         std::chrono::nanoseconds deadline) = 0;
  /// Fails the simulation, with an exception that could otherwise go unnoticed.
  virtual void fail(std::exception_ptr error) = 0;
};

/// Null where there are real threads.
using EventLoopPtr = std::shared_ptr<EventLoop>;

inline const Clock& clock_of(const EventLoopPtr& loop) { return loop ? *loop : system_clock(); }

/// Whether the future became ready by `deadline`, a steady time of `clock_of(loop)`.
template <class Result>
bool wait_until(const EventLoopPtr& loop, const std::future<Result>& future,
                std::chrono::nanoseconds deadline) {
  if (!loop) {
    const std::chrono::steady_clock::time_point time(deadline);
    return future.wait_until(time) == std::future_status::ready;
  }
  const auto is_ready = [&future] {
    return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  loop->run_until(is_ready, deadline);
  return is_ready();
}

/// The promise's future. In a simulation it is a deferred one, whose `get` and `wait` run the loop.
template <class Result>
std::future<Result> future_of(std::promise<Result>& promise, const EventLoopPtr& loop) {
  if (!loop) return promise.get_future();
  return std::async(std::launch::deferred, [loop, future = promise.get_future()]() mutable {
    wait_until(loop, future, EventLoop::kNoDeadline);
    return future.get();
  });
}

}  // namespace tiltyard::io
