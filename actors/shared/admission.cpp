#include "actors/shared/admission.h"

#include <utility>

#include <absl/strings/str_format.h>

namespace tiltyard::actors {

absl::Status Admission::admit(std::size_t bytes, const core::Timing& timing, bool gives_lease) {
  constexpr std::size_t kPlacesForLeases = 4;
  const std::scoped_lock lock(mutex_);
  if (closed_) return absl::CancelledError("the coordinator is closed");
  if (!health_.ok()) return health_;
  if (!opened_) return absl::UnavailableError("the table has not been read yet");
  // A submission that is over the limit of bytes by itself may still go alone.
  const bool is_full = count_ >= max_count_ || (count_ > 0 && bytes_ + bytes > max_bytes_);
  const bool has_own_place = gives_lease && giving_leases_ < kPlacesForLeases;
  if (is_full && !has_own_place) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("overload: %d submissions of %d bytes are in flight, where max_in_flight "
                        "is %d and max_in_flight_bytes %d",
                        count_, bytes_, max_count_, max_bytes_));
  }
  if (!has_own_place && throttle_.applies_to(timing, count_)) {
    credit_ += throttle_.share;
    if (credit_ < 1) return absl::ResourceExhaustedError(core::LoadShedder::kReason);
    credit_ -= 1;
  }
  ++count_;
  giving_leases_ += gives_lease ? 1 : 0;
  bytes_ += bytes;
  return absl::OkStatus();
}

void Admission::release(std::size_t bytes, bool gave_lease) {
  const std::scoped_lock lock(mutex_);
  --count_;
  giving_leases_ -= gave_lease ? 1 : 0;
  bytes_ -= bytes;
}

std::size_t Admission::in_flight() const {
  const std::scoped_lock lock(mutex_);
  return count_;
}

void Admission::set_throttle(const core::Throttle& throttle) {
  const std::scoped_lock lock(mutex_);
  throttle_ = throttle;
}

void Admission::open() {
  const std::scoped_lock lock(mutex_);
  opened_ = true;
}

void Admission::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

bool Admission::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

void Admission::fail(absl::Status reason) {
  const std::scoped_lock lock(mutex_);
  health_.Update(std::move(reason));
}

absl::Status Admission::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

}  // namespace tiltyard::actors
