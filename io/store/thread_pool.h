// Threads that wait for the disk.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tiltyard::io {

/// Starts jobs in order of arrival. Safe on any thread.
class ThreadPool {
 public:
  /// At least one thread is started.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool(ThreadPool&&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ThreadPool& operator=(ThreadPool&&) = delete;
  ~ThreadPool() { stop(); }

  /// Calls `job(true)` on one of the threads, or `job(false)` at once if the pool has stopped.
  void run(std::function<void(bool accepted)> job);

  /// Finishes the accepted jobs and ends the threads. Not to be called from a job.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void(bool)>> jobs_;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tiltyard::io
