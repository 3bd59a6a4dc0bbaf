// Threads for the work that would block an event loop.
#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include <absl/status/status.h>

#include "io/async/pending.h"
#include "io/store/thread_pool.h"

namespace tiltyard::server {

/// Each job goes in a lane, such as its table's, and a lane gets only some of the threads. So one
/// that stalls leaves the rest to others. A call has one job at a time for each of its requests, so
/// the limits on those bound the queues. Safe on any thread.
class Workers {
 public:
  Workers(std::size_t threads, std::size_t threads_per_lane)
      : threads_per_lane_(threads_per_lane), pool_(threads) {}

  /// `work` returns a Status or a StatusOr, and must live until the result has been awaited.
  template <class Work, class Result = std::invoke_result_t<const Work&>>
  io::Pending<Result> run(const std::string& lane, const io::Post& post, const Work& work) {
    io::Pending<Result> result;
    enqueue(lane, [&work, done = result.completion(post)] {
      done([&work]() -> Result {
        try {
          return work();
        } catch (const std::exception& error) {
          return absl::InternalError(error.what());
        }
      }());
    });
    return result;
  }

 private:
  using Job = std::function<void()>;
  struct Lane {
    std::size_t started = 0;
    std::deque<Job> waiting;
  };

  void enqueue(const std::string& lane, Job job);
  void start(const std::string& lane, Job job);

  const std::size_t threads_per_lane_;
  std::mutex mutex_;
  std::map<std::string, Lane> lanes_;
  io::ThreadPool pool_;
};

}  // namespace tiltyard::server
