#include "actors/offloader.h"

#include <exception>
#include <memory>
#include <mutex>

#include <absl/cleanup/cleanup.h>

namespace tiltyard::actors {
namespace {

/// A computation that its owner can take back.
class OffloadedJob {
 public:
  explicit OffloadedJob(std::function<void()> compute) : compute_(std::move(compute)) {}

  /// Returns what the computation threw.
  std::exception_ptr run() {
    const std::scoped_lock lock(mutex_);
    try {
      if (compute_) compute_();
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  void cancel_or_wait() {
    const std::scoped_lock lock(mutex_);
    compute_ = nullptr;
  }

 private:
  std::mutex mutex_;
  std::function<void()> compute_;
};

}  // namespace

io::Task<io::Nothing> Offloader::run(std::uint64_t work, std::function<void()> compute) const {
  if (work < least_long_work_) {
    compute();
    co_return io::Nothing{};
  }
  metrics_->count(core::Counter::kOffloaded);
  const auto job = std::make_shared<OffloadedJob>(std::move(compute));
  const absl::Cleanup take_back = [&job] { job->cancel_or_wait(); };
  const io::Pending<std::exception_ptr> ended;
  executor_([job, done = ended.completion(post_)] { done(job->run()); });
  const std::exception_ptr thrown = co_await ended;
  if (thrown) std::rethrow_exception(thrown);
  co_return io::Nothing{};
}

}  // namespace tiltyard::actors
