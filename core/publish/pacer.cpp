#include "core/publish/pacer.h"

#include <algorithm>

#include "core/base/invariant.h"

namespace tiltyard::core {

void Pacer::observe(std::size_t in_flight) { expected_ = std::max(expected_, in_flight); }

void Pacer::started(std::size_t batch, Instant now) {
  unfinished_ += batch;
  expected_ = batch;
  last_start_ = now;
  took_before_ = took_;
}

void Pacer::finished(std::size_t members, Instant now) {
  INVARIANT(members <= unfinished_);
  unfinished_ -= members;
  // Waiting for longer than a batch takes would cost more than the second batch that it saves. A
  // store counts as slow only after two slow batches, so that one stall is not followed by another.
  took_ = now - last_start_.value();
  const Duration usual = std::min(took_, took_before_);
  linger_end_ = now + std::max(std::min(settings_.linger, took_), usual / 3);
}

void Pacer::hurry() {
  settings_.interval = {};
  settings_.eager_batch = 0;
}

std::optional<Instant> Pacer::start_of(std::size_t waiting) const {
  if (waiting == 0 || unfinished_ >= settings_.max_unfinished) return std::nullopt;
  const Instant earliest = last_start_ ? *last_start_ + settings_.interval : Instant::min();
  if (waiting >= settings_.eager_batch) return earliest;
  if (unfinished_ > 0) return std::nullopt;
  return waiting + held_ >= expected_ ? earliest : std::max(earliest, linger_end_);
}

}  // namespace tiltyard::core
