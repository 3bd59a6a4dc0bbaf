// Threads that wait for the disk.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tiltyard::io {

/// Starts jobs in order of arrival. Safe on any thread.
class ThreadPool {
 public:
  enum class Dispatch : std::uint8_t { kAccepted, kPoolStopped };
  using Job = std::function<void(Dispatch)>;

  /// At least one thread is started.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool(ThreadPool&&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ThreadPool& operator=(ThreadPool&&) = delete;
  ~ThreadPool() { stop(); }

  /// Calls `job(kAccepted)` on one of the threads. If the pool has stopped, it calls
  /// `job(kPoolStopped)` at once instead, so that the job can still answer its caller.
  void run(Job job);

  /// Finishes the accepted jobs and ends the threads. Not to be called from a job.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tiltyard::io
