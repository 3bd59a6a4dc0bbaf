// Threads for the work that would block an event loop.
#pragma once

#include <cstddef>
#include <cstdint>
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
#include "tools/server/call.h"

namespace tiltyard::server {

/// Each job goes in a lane, such as its table's, and a lane gets only some of the threads. So one
/// that stalls leaves the rest to others. A call has one job at a time for each of its requests, so
/// the limits on those bound the queues. Safe on any thread.
class Workers {
 public:
  /// `name` is as for `io::ThreadPool`.
  Workers(const char* name, std::size_t threads, std::size_t threads_per_lane)
      : threads_per_lane_(threads_per_lane), pool_(name, threads, threads) {}

  /// `work` returns a Status or a StatusOr, and must outlive the task. The result is Cancelled if
  /// the call is abandoned while the work waits for room in its lane.
  template <class Work, class Result = std::invoke_result_t<const Work&>>
  io::Task<Result> run(std::string lane, Call& call, const Work& work) {
    if (call.is_abandoned()) co_return caller_has_gone();
    const io::Pending<Result> result;
    const std::function<void(Result)> done = result.completion(call.post());
    const std::uint64_t ticket = enqueue(lane, [&work, done] {
      done([&work]() -> Result {
        try {
          return work();
        } catch (const std::exception& error) {
          return absl::InternalError(error.what());
        }
      }());
    });
    const auto finished = call.wait_for(result, [&] {
      if (withdraw(lane, ticket)) done(caller_has_gone());
    });
    co_return co_await finished;
  }

 private:
  using Job = std::function<void()>;
  struct Lane {
    std::size_t started = 0;
    /// By ticket, and so in order of arrival.
    std::map<std::uint64_t, Job> waiting;
  };

  /// Returns the job's ticket.
  std::uint64_t enqueue(const std::string& lane, Job job);
  /// Removes a job, unless it is too late.
  bool withdraw(const std::string& lane, std::uint64_t ticket);
  void start(const std::string& lane, Job job);

  const std::size_t threads_per_lane_;
  std::mutex mutex_;
  std::map<std::string, Lane> lanes_;
  std::uint64_t tickets_ = 0;
  io::ThreadPool pool_;
};

}  // namespace tiltyard::server
