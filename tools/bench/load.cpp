#include "tools/bench/load.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace tiltyard::tools {
namespace {

class LoadRun {
 public:
  LoadRun(const Table& table, Workload& workload, const Load& load)
      : table_(table), workload_(workload), load_(load) {}

  LoadResult run() && {
    std::vector<std::thread> threads = start_threads();
    open_window();
    watch_window();
    for (std::thread& thread : threads) thread.join();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return in_flight_ == 0; });
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr auto kWatchInterval = std::chrono::milliseconds(20);
  static constexpr auto kCompactionPause = std::chrono::milliseconds(100);
  /// Threads that write files for asynchronous calls.
  static constexpr std::size_t kMaxStagers = 64;

  std::vector<std::thread> start_threads() {
    const std::size_t stagers =
        workload_.writes_files() ? std::min(load_.concurrency, kMaxStagers) : 1;
    std::vector<std::thread> threads;
    const auto start = [&](void (LoadRun::*loop)()) {
      threads.emplace_back([this, loop] {
        await_window();
        (this->*loop)();
      });
    };
    try {
      while (threads.size() < (load_.asynchronous ? stagers : load_.concurrency)) {
        start(load_.asynchronous ? &LoadRun::submit_loop : &LoadRun::commit_loop);
      }
      if (workload_.compacts()) start(&LoadRun::compact_loop);
    } catch (const std::system_error& error) {
      stop(absl::ResourceExhaustedError(std::string("cannot start a thread: ") + error.what()));
    }
    return threads;
  }

  void open_window() {
    const std::scoped_lock lock(mutex_);
    result_.started_at = std::chrono::system_clock::now();
    result_.window = load_.window;
    start_ = Clock::now();
    opened_ = true;
    changed_.notify_all();
  }

  void await_window() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return opened_; });
  }

  bool running() const { return !stopped_ && Clock::now() - start_ < load_.window; }

  void watch_window() {
    while (running()) {
      if (absl::Status status = load_.watch(Clock::now() - start_); !status.ok()) stop(status);
      std::this_thread::sleep_for(kWatchInterval);
    }
  }

  void stop(const absl::Status& why) {
    const std::scoped_lock lock(mutex_);
    if (stopped_.exchange(true)) return;
    result_.stopped = why;
    result_.window = std::min<Duration>(result_.window, Clock::now() - start_);
  }

  void commit_loop() {
    while (running()) commit_one(&Workload::next, result_.calls);
  }

  void compact_loop() {
    while (running()) {
      commit_one(&Workload::next_compaction, result_.compactions);
      std::this_thread::sleep_for(kCompactionPause);
    }
  }

  void commit_one(absl::StatusOr<Step> (Workload::*next)(), Tally& tally) {
    const Clock::time_point begun = Clock::now();
    absl::StatusOr<Step> step = (workload_.*next)();
    if (!step.ok()) {
      stop(step.status());
      return;
    }
    const Outcome outcome = table_.commit(std::move(step->transaction));
    if (step->on_outcome) step->on_outcome(outcome);
    const std::scoped_lock lock(mutex_);
    count(outcome, begun, tally);
  }

  void submit_loop() {
    while (acquire_slot()) {
      const Clock::time_point begun = Clock::now();
      absl::StatusOr<Step> step = workload_.next();
      if (!step.ok()) {
        stop(step.status());
        const std::scoped_lock lock(mutex_);
        release_slot();
        return;
      }
      table_.commit_async(
          std::move(step->transaction), {},
          [this, begun, on_outcome = std::move(step->on_outcome)](const Outcome& outcome) {
            if (on_outcome) on_outcome(outcome);
            const std::scoped_lock lock(mutex_);
            count(outcome, begun, result_.calls);
            release_slot();
          });
    }
  }

  /// Waits until another call may be in flight. Returns false once the window has ended.
  bool acquire_slot() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return in_flight_ < load_.concurrency; });
    if (!running()) {
      changed_.notify_all();
      return false;
    }
    ++in_flight_;
    return true;
  }

  // The caller of the next two functions must hold the mutex.

  void release_slot() {
    --in_flight_;
    changed_.notify_one();
  }

  void count(const Outcome& outcome, Clock::time_point begun, Tally& tally) {
    const Clock::time_point now = Clock::now();
    tally.count(outcome, now - begun);
    if (outcome.committed() && now - start_ <= result_.window) ++tally.ok_in_window;
    if (&tally == &result_.calls) result_.elapsed = now - start_;
  }

  const Table& table_;
  Workload& workload_;
  const Load& load_;
  std::atomic<bool> stopped_ = false;
  Clock::time_point start_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool opened_ = false;
  std::size_t in_flight_ = 0;
  LoadResult result_;
};

}  // namespace

LoadResult run_load(const Table& table, Workload& workload, const Load& load) {
  return LoadRun(table, workload, load).run();
}

}  // namespace tiltyard::tools
