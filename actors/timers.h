// An actor's clock.
#pragma once

#include <functional>
#include <utility>

#include "core/base/instant.h"

namespace tiltyard::actors {

using core::Instant;

struct Timers {
  std::function<Instant()> now;
  /// Runs a function on the actor at or after some time, unless the actor has ended.
  std::function<void(Instant, std::function<void()>)> at;
};

/// Has an actor's `advance` called at or after some time. It keeps only the earliest time that it
/// is given, so `advance` must set it again for as long as it is needed.
class Alarm {
 public:
  explicit Alarm(const Timers& timers) : timers_(timers) {}

  void set(Instant when) {
    if (when >= armed_) return;
    armed_ = when;
    timers_.at(when, [this, when] {
      if (armed_ == when) armed_ = Instant::max();
    });
  }

 private:
  const Timers& timers_;
  Instant armed_ = Instant::max();
};

}  // namespace tiltyard::actors
