// Decides when the next manifest may be put: after the publish interval, and after any rival that
// was seen trying to commit has had its chance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "core/publish/rival_detector.h"
#include "core/publish/yield_policy.h"

namespace tiltyard::core {

class PutSchedule {
 public:
  struct Settings {
    Duration interval{0};
    Duration max_yield{0};
    /// The names in one listing of others' attempts to commit.
    std::size_t attempts_listed = 0;
  };

  enum class Advice : std::uint8_t { kPut, kWaitForInterval, kWaitForRival, kScanForRival };

  explicit PutSchedule(const Settings& settings)
      : settings_(settings),
        yield_policy_(settings.max_yield),
        rival_detector_(settings.attempts_listed) {}

  /// What to do with a candidate that is ready. Advice to wait comes with a `WakeAt`.
  Advice advise(Outbox& outbox);

  /// Call before its `.txn` file is written, so that the file is never taken for a rival's.
  void built(const Candidate& candidate);
  /// If our versions come close together, lists others' attempts while this put is on its way.
  void putting(const Candidate& candidate, Outbox& outbox);
  void on(event::AttemptsListed listed, Outbox& outbox);
  void published(Instant now) { yield_policy_.published(now); }
  void rival_published(const HeadScan& scan);
  /// Lifts the interval once. Waiting it out would only lose the next race too.
  void lost_race() { last_put_.reset(); }
  /// The candidate that was waiting has been dropped.
  void rewound() { yield_.reset(); }
  /// From now on nothing waits.
  void drain() { draining_ = true; }

 private:
  struct Yield {
    Instant began;
    /// Absent from the start of a scan until the next one is planned.
    std::optional<Instant> next_scan;
  };

  Advice advise_on_yield(Outbox& outbox);
  void wake_at(Instant time, Outbox& outbox);

  Settings settings_;
  YieldPolicy yield_policy_;
  RivalDetector rival_detector_;
  bool draining_ = false;
  std::optional<Instant> last_put_;
  std::optional<Yield> yield_;
  std::optional<Instant> last_wake_;
  /// Set while a listing of attempts is in flight: the version that was being put when it began.
  std::optional<std::uint64_t> listed_during_put_of_;
};

}  // namespace tiltyard::core
