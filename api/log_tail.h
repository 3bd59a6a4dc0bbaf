// One reader of the end of a table's log, on behalf of all the feeds that wait there.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <absl/status/status.h>

#include "actors/shared/visible_head.h"
#include "api/feed_cache.h"
#include "io/async/block_on.h"
#include "io/store/store.h"
#include "io/table/log_view.h"
#include "tiltyard/options.h"
#include "tiltyard/version.h"

namespace tiltyard::api {

/// It looks at the store when this coordinator sees a new version, and at intervals for those of
/// other processes. It has a thread only while feeds wait. Safe on any thread.
///
/// A simulation has no thread to give it. There its looks read nothing and only wake the feeds,
/// each of which then looks for itself, as after a look that failed.
class LogTail : public std::enable_shared_from_this<LogTail> {
 public:
  /// The pause between looks doubles from the shortest to the longest while they find nothing. The
  /// shortest always holds, so that under a steady writer one look serves several commits.
  struct Pace {
    Duration shortest = std::chrono::milliseconds(5);
    Duration longest = std::chrono::milliseconds(100);
    /// After this long without a waiter, the tail gives up its thread and its frames.
    Duration idle = std::chrono::seconds(2);
  };

  struct Look {
    /// Looks are numbered from 1, as they begin.
    std::uint64_t number = 0;
    /// Null if the look failed, or the tail has since gone idle.
    std::shared_ptr<const io::RecentLog> log;
  };

  struct Waiter {
    /// Only a look with a greater number wakes it.
    std::uint64_t after_look = 0;
    /// A look that finds this head does not wake it. Without one it wants a look, and soon.
    std::optional<Version> head;
    /// Called at most once, on the tail's thread or before `wait` returns. It must not block.
    std::function<void()> wake;
  };

  LogTail(std::shared_ptr<io::Store> store, std::shared_ptr<actors::VisibleHead> head, Pace pace,
          io::EventLoopPtr simulated = nullptr);
  LogTail(const LogTail&) = delete;
  LogTail(LogTail&&) = delete;
  LogTail& operator=(const LogTail&) = delete;
  LogTail& operator=(LogTail&&) = delete;
  /// It abandons a look that is waiting for the store.
  ~LogTail();

  /// The one that the table's feeds share. It lasts only while they hold it.
  std::shared_ptr<FeedCache> cache();

  std::uint64_t looks_begun() const;
  Look last_look() const;

  /// Replaces any waiter of the same `owner`. It fails only if no thread can be started.
  absl::Status wait(const void* owner, Waiter waiter);
  void cancel(const void* owner);

 private:
  using Clock = std::chrono::steady_clock;

  void hurry();
  void run();
  /// Call it with the lock held.
  void schedule_simulated_look(Duration pause);
  /// Waits until the next look is due, and gives its number. Nothing if the thread is to end.
  std::optional<std::uint64_t> begin_look(Clock::time_point last_end, Duration pause);
  void end_look(Look look);

  const io::EventLoopPtr simulated_;
  const std::shared_ptr<io::Store> store_;
  const std::shared_ptr<actors::VisibleHead> head_;
  const Pace pace_;
  io::BlockingLoop loop_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<const void*, Waiter> waiters_;
  std::uint64_t looks_begun_ = 0;
  Look last_look_;
  std::weak_ptr<FeedCache> cache_;
  Duration simulated_look_due_ = Duration::max();
  bool hurried_ = false;
  bool running_ = false;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tiltyard::api
