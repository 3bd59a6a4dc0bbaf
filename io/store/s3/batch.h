// Runs the independent requests of one call together.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "io/store/s3/http_loop.h"
#include "io/store/store.h"

namespace tiltyard::io::s3 {

/// `Result` is a Status or a StatusOr.
template <class Result>
class Batch : public std::enable_shared_from_this<Batch<Result>> {
 public:
  using Start = std::function<void(std::size_t index, const Store::Done<Result>& done)>;

  /// Calls `start` for each index below `count`, with a bounded number in flight. Once one request
  /// has run out of retries, those not yet started fail with the same error, rather than each
  /// waiting just as long.
  static void run(std::size_t count, Start start, Store::Done<std::vector<Result>> done) {
    const auto batch = std::make_shared<Batch>();
    batch->results_.resize(count);
    batch->start_ = std::move(start);
    batch->done_ = std::move(done);
    batch->advance(std::unique_lock(batch->mutex_));
  }

 private:
  // Only one caller at a time runs the loop, so answers that come at once do not deepen the stack.
  void advance(std::unique_lock<std::mutex> lock) {
    if (std::exchange(advancing_, true)) return;
    while (next_ < results_.size() && in_flight_ < HttpLoop::kMaxBulkTransfers) {
      const std::size_t index = next_++;
      if (!outage_.ok()) {
        results_[index] = outage_;
        continue;
      }
      ++in_flight_;
      lock.unlock();
      start_(index, [self = this->shared_from_this(), index](Result result) {
        self->record(index, std::move(result));
      });
      lock.lock();
    }
    advancing_ = false;
    if (in_flight_ > 0) return;
    lock.unlock();
    done_(std::move(results_));
  }

  void record(std::size_t index, Result result) {
    std::unique_lock lock(mutex_);
    if (absl::IsUnavailable(status_in(result))) outage_.Update(status_in(result));
    results_[index] = std::move(result);
    --in_flight_;
    advance(std::move(lock));
  }

  static absl::Status status_in(const Result& result) {
    if constexpr (std::is_same_v<Result, absl::Status>) {
      return result;
    } else {
      return result.status();
    }
  }

  Start start_;
  Store::Done<std::vector<Result>> done_;
  std::mutex mutex_;
  std::vector<Result> results_;
  std::size_t next_ = 0;
  std::size_t in_flight_ = 0;
  bool advancing_ = false;
  absl::Status outage_;
};

inline Store::Done<std::vector<absl::Status>> first_error_to(Store::Done<absl::Status> done) {
  return [done = std::move(done)](const std::vector<absl::Status>& statuses) {
    absl::Status first;
    for (const absl::Status& status : statuses) first.Update(status);
    done(first);
  };
}

}  // namespace tiltyard::io::s3
