// What a table's actors share with callers' threads: admission, the head, and the counters.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include <absl/status/status.h>

#include "core/log/recent_log.h"
#include "core/table/head.h"
#include "tiltyard/statistics.h"

namespace tiltyard::actors {

/// Uncommon things. `Statistics::events` has them under the same names.
enum class Event : std::uint8_t {
  kOverload,
  kDeadlinePassed,
  kDuplicate,
  kCrossedCompaction,
  kMemberRejected,
  kHistoryRead,
  kHistoryFromLog,
  kLogGap,
  kGroupExpired,
  kLostRace,
  kYielded,
  kYieldedInVain,
  kPutRepeated,
  kPutSettledByChain,
  kPutUnsettled,
  kStrayRemoved,
  kArchiveFailed,
  kCount,
};

enum class Request : std::uint8_t {
  kRead,
  kMeasure,
  kList,
  kSync,
  kWrite,
  kCreate,
  kRemove,
  kCount
};

/// Safe on any thread.
class Board {
 public:
  explicit Board(const TableOptions& options)
      : max_count_(options.max_in_flight), max_bytes_(options.max_in_flight_bytes) {}

  /// Takes a place for a submission, or says why there is none.
  absl::Status admit(std::size_t bytes);
  void release(std::size_t bytes);
  std::size_t in_flight() const;

  /// Nothing is admitted before the first call.
  void set_head(core::Head head);
  core::Head head() const;

  /// The frame of the put that is in flight or in doubt, or null.
  void set_frame_on_its_way(core::FramePtr frame);
  /// Makes a `failed` outcome `unknown` if an earlier submission of its uuid is in that frame: its
  /// caller must not remove the files.
  void allow_for_earlier_submission(Outcome& outcome);

  /// Nothing is admitted from now on.
  void close() { closing_ = true; }
  bool closing() const { return closing_; }

  /// For good. The first reason stands.
  void fail(absl::Status reason);
  absl::Status health() const;

  void count(Event event) { ++events_.at(static_cast<std::size_t>(event)); }
  void count(Request request, std::size_t files) {
    requests_.at(static_cast<std::size_t>(request)) += files;
  }
  void count_version(std::size_t transactions, std::size_t manifest_bytes);
  void count_batch(StageTimes Statistics::* stage, Duration queued, Duration working);
  Statistics statistics() const;

 private:
  template <class Enum>
  using Counters = std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Enum::kCount)>;

  const std::size_t max_count_;
  const std::size_t max_bytes_;
  std::atomic<bool> closing_ = false;
  Counters<Event> events_{};
  Counters<Request> requests_{};

  mutable std::mutex mutex_;
  Statistics totals_;
  std::size_t bytes_ = 0;
  core::Head head_;
  bool loaded_ = false;
  absl::Status health_;
  core::FramePtr on_its_way_;
  core::RecentLog on_its_way_by_uuid_;  // Filled when first needed.
};

}  // namespace tiltyard::actors
