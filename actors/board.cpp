#include "actors/board.h"

#include <utility>

#include <absl/strings/str_format.h>

namespace tiltyard::actors {
namespace {

constexpr std::array kEventNames = {
    "overload",      "deadline_passed",  "duplicate",    "crossed_compaction",   "member_rejected",
    "history_read",  "history_from_log", "log_gap",      "group_expired",        "lost_race",
    "yielded",       "yielded_in_vain",  "put_repeated", "put_settled_by_chain", "put_unsettled",
    "stray_removed", "archive_failed"};
static_assert(kEventNames.size() == static_cast<std::size_t>(Event::kCount));

constexpr std::array kRequestNames = {"read",  "measure", "list",  "sync",
                                      "write", "create",  "remove"};
static_assert(kRequestNames.size() == static_cast<std::size_t>(Request::kCount));

}  // namespace

absl::Status Board::admit(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (closing_) return absl::CancelledError("the coordinator is closed");
  if (!health_.ok()) return health_;
  if (!loaded_) return absl::UnavailableError("the table has not been read yet");
  // One that is too large by itself may still go alone.
  if (totals_.in_flight >= max_count_ || (totals_.in_flight > 0 && bytes_ + bytes > max_bytes_)) {
    count(Event::kOverload);
    return absl::ResourceExhaustedError(
        absl::StrFormat("overload: %d submissions of %d bytes are in flight, where max_in_flight "
                        "is %d and max_in_flight_bytes %d",
                        totals_.in_flight, bytes_, max_count_, max_bytes_));
  }
  ++totals_.in_flight;
  bytes_ += bytes;
  return absl::OkStatus();
}

void Board::release(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  --totals_.in_flight;
  bytes_ -= bytes;
}

std::size_t Board::in_flight() const {
  const std::scoped_lock lock(mutex_);
  return totals_.in_flight;
}

void Board::set_head(core::Head head) {
  const std::scoped_lock lock(mutex_);
  std::swap(head_, head);
  loaded_ = true;
}

core::Head Board::head() const {
  const std::scoped_lock lock(mutex_);
  return head_;
}

void Board::set_frame_on_its_way(core::FramePtr frame) {
  const std::scoped_lock lock(mutex_);
  std::swap(on_its_way_, frame);
  if (!on_its_way_by_uuid_.frames().empty()) on_its_way_by_uuid_.drop_oldest();
}

void Board::allow_for_earlier_submission(Outcome& outcome) {
  if (outcome.status != Outcome::Status::kFailed) return;
  const std::scoped_lock lock(mutex_);
  if (!on_its_way_) return;
  if (on_its_way_by_uuid_.frames().empty()) on_its_way_by_uuid_.add(on_its_way_);
  if (!on_its_way_by_uuid_.find(outcome.uuid)) return;
  outcome.status = Outcome::Status::kUnknown;
  outcome.retryable = true;
  outcome.message += "; an earlier submission of this uuid may yet commit";
}

void Board::fail(absl::Status reason) {
  const std::scoped_lock lock(mutex_);
  health_.Update(std::move(reason));
}

absl::Status Board::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

void Board::count_version(std::size_t transactions, std::size_t manifest_bytes) {
  const std::scoped_lock lock(mutex_);
  ++totals_.versions;
  totals_.transactions += transactions;
  totals_.manifest_bytes += manifest_bytes;
}

void Board::count_batch(StageTimes Statistics::* stage, Duration queued, Duration working) {
  const std::scoped_lock lock(mutex_);
  StageTimes& times = totals_.*stage;
  ++times.batches;
  times.queued += queued;
  times.working += working;
}

Statistics Board::statistics() const {
  std::unique_lock lock(mutex_);
  Statistics statistics = totals_;
  lock.unlock();
  for (std::size_t i = 0; i < events_.size(); ++i)
    statistics.events[kEventNames.at(i)] = events_.at(i);
  for (std::size_t i = 0; i < requests_.size(); ++i)
    statistics.store_requests[kRequestNames.at(i)] = requests_.at(i);
  return statistics;
}

}  // namespace tiltyard::actors
