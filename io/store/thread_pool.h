// Threads for work that blocks, such as waiting for the disk.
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

  /// A fixed number of threads for the disk. At least one is started.
  explicit ThreadPool(std::size_t threads) : ThreadPool("tiltyard-disk", threads, threads) {}
  /// Starts `least` threads, or one. It adds another, up to `most`, whenever a job would have to
  /// wait. `name` is a literal of at most 15 characters.
  ThreadPool(const char* name, std::size_t least, std::size_t most);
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

  const char* const name_;
  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  /// Jobs that are queued or running.
  std::size_t unfinished_ = 0;
  bool stopped_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tiltyard::io
