// Runs actions after a delay in real time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

namespace tiltyard::sim {

/// Safe on any thread.
class DelayThread {
 public:
  DelayThread();
  DelayThread(const DelayThread&) = delete;
  DelayThread& operator=(const DelayThread&) = delete;
  ~DelayThread();

  /// Without a delay, or once the thread has stopped, the action runs before this returns.
  void after(std::chrono::nanoseconds delay, std::function<void()> action);
  /// Makes every action that waits due at once.
  void release();
  /// Runs those that wait, and ends the thread. It waits for that, unless an action calls it.
  void stop();

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;  // The thread may outlive this object.
  std::thread thread_;
};

}  // namespace tiltyard::sim
