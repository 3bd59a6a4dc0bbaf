#include "simulations/storage/delay_thread.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

namespace tiltyard::sim {

struct DelayThread::Queue {
  using Clock = std::chrono::steady_clock;

  void serve() {
    std::unique_lock lock(mutex);
    while (!stopped || !actions.empty()) {
      if (actions.empty()) {
        changed.wait(lock);
      } else if (const auto due = actions.begin()->first; !stopped && due > Clock::now()) {
        changed.wait_until(lock, due);
      } else {
        auto action = actions.extract(actions.begin());
        lock.unlock();
        action.mapped()();
        action = {};
        lock.lock();
      }
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::multimap<Clock::time_point, std::function<void()>> actions;
  bool stopped = false;
};

DelayThread::DelayThread()
    : queue_(std::make_shared<Queue>()), thread_([queue = queue_] { queue->serve(); }) {}

DelayThread::~DelayThread() { stop(); }

void DelayThread::after(std::chrono::nanoseconds delay, std::function<void()> action) {
  std::unique_lock lock(queue_->mutex);
  if (queue_->stopped || delay.count() == 0) {
    lock.unlock();
    action();
    return;
  }
  queue_->actions.emplace(Queue::Clock::now() + delay, std::move(action));
  queue_->changed.notify_one();
}

void DelayThread::release() {
  const std::scoped_lock lock(queue_->mutex);
  for (auto& [due, action] : std::exchange(queue_->actions, {}))
    queue_->actions.emplace(Queue::Clock::time_point(), std::move(action));
  queue_->changed.notify_one();
}

void DelayThread::stop() {
  {
    const std::scoped_lock lock(queue_->mutex);
    if (std::exchange(queue_->stopped, true)) return;
    queue_->changed.notify_one();
  }
  // An action may have held the last reference to this object.
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

}  // namespace tiltyard::sim
