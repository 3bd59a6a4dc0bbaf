// Runs a coroutine on the calling thread, for the blocking calls of the public API.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "io/async/event_loop.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// A mailbox that the calling thread empties itself.
class BlockingLoop {
 public:
  explicit BlockingLoop(EventLoopPtr simulated = nullptr) : simulated_(std::move(simulated)) {}

  Post post() const {
    return [weak = std::weak_ptr(inbox_)](std::function<void()> step) {
      const auto inbox = weak.lock();
      if (!inbox) return;
      const std::scoped_lock lock(inbox->mutex);
      inbox->steps.push_back(std::move(step));
      inbox->arrived.notify_one();
    };
  }

  template <class Result>
  Result finish(Task<Result> task) {
    while (!task.done()) next()();
    return task.take();
  }

 private:
  struct Inbox {
    std::mutex mutex;
    std::condition_variable arrived;
    std::deque<std::function<void()>> steps;
  };

  std::function<void()> next() {
    if (simulated_)
      simulated_->run_until([this] { return !inbox_->steps.empty(); }, EventLoop::kNoDeadline);
    std::unique_lock lock(inbox_->mutex);
    inbox_->arrived.wait(lock, [this] { return !inbox_->steps.empty(); });
    auto step = std::move(inbox_->steps.front());
    inbox_->steps.pop_front();
    return step;
  }

  EventLoopPtr simulated_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
};

/// The result of the task that `start(files)` returns.
template <class Start>
auto block_on(std::shared_ptr<Store> store, const Start& start, EventLoopPtr simulated = nullptr) {
  BlockingLoop loop(std::move(simulated));
  const Files files(std::move(store), loop.post());
  return loop.finish(start(files));
}

}  // namespace tiltyard::io
