#include "tools/server/event_loop.h"

#include <mutex>

#include <absl/cleanup/cleanup.h>
#include <grpcpp/alarm.h>

namespace tiltyard::server {

/// Steps from other threads. An alarm that is already due brings the loop to them.
class EventLoop::Inbox {
 public:
  using Steps = std::vector<std::function<void()>>;

  explicit Inbox(grpc::CompletionQueue& queue) : queue_(&queue) {}

  void add(std::function<void()> step) {
    const std::scoped_lock lock(mutex_);
    if (queue_ == nullptr) return;
    steps_.push_back(std::move(step));
    if (steps_.size() == 1) alarm_.Set(queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), this);
  }

  Steps take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(steps_, {});
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    queue_ = nullptr;
  }

 private:
  std::mutex mutex_;
  grpc::CompletionQueue* queue_;
  grpc::Alarm alarm_;
  Steps steps_;
};

EventLoop::EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
    : queue_(std::move(queue)),
      inbox_(std::make_shared<Inbox>(*queue_)),
      post_([inbox = inbox_](std::function<void()> step) { inbox->add(std::move(step)); }),
      thread_([this] { run(); }) {}

EventLoop::~EventLoop() {
  post_([this] { ending_ = true; });
  thread_.join();
}

void EventLoop::keep(io::Task<io::Nothing> task) {
  const auto place = tasks_.emplace(tasks_.end());
  *place = forget_when_done(std::move(task), place);
}

io::Task<io::Nothing> EventLoop::forget_when_done(io::Task<io::Nothing> task,
                                                  Tasks::iterator place) {
  const absl::Cleanup mark = [this, place] { done_.push_back(place); };
  co_return co_await task;
}

void EventLoop::run() {
  void* tag = nullptr;
  bool ok = false;
  while (!(ending_ && tasks_.empty()) && queue_->Next(&tag, &ok)) {
    if (tag == inbox_.get()) {
      for (const auto& step : inbox_->take()) step();
    } else {
      static_cast<Signal*>(tag)->set(ok);
    }
    for (const Tasks::iterator task : std::exchange(done_, {})) {
      task->rethrow();
      tasks_.erase(task);
    }
  }
  inbox_->close();
  queue_->Shutdown();
  while (queue_->Next(&tag, &ok)) {
  }
}

}  // namespace tiltyard::server
