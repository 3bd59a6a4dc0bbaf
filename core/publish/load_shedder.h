// Decides which submissions have too little time left to be worth starting.
//
// A member whose deadline passes before the put has been told that it was not applied, so its whole
// group must be built again. Behind a backlog the oldest member is always about to expire, and
// nothing would ever commit. So once a deadline has been missed, those that are likely to miss
// theirs too are failed at once. Until then, and some rounds later, nobody is.
#pragma once

#include "core/base/instant.h"

namespace tiltyard::core {

class LoadShedder {
 public:
  /// The message of the outcome.
  static constexpr const char* kReason =
      "overload: commits are taking too long for it to meet its deadline";

  /// Submissions that were started together: a batch, or a group.
  struct Round {
    Instant began{0};
    Instant earliest_deadline = Instant::max();
  };

  /// Call when a round is over, however it went.
  void finished(const Round& round, Instant now);
  /// Makes the margin as wide as it is just after a missed deadline.
  void stay_wary() { wary_rounds_ = kWaryRounds; }
  bool is_wary() const { return wary_rounds_ > 0; }

  /// Those with a deadline before this are to be failed. `latest` is the latest deadline of those
  /// that could start. It is never cut off, so that some round shows whether times have improved.
  Instant cutoff(Instant now, Instant latest) const;

 private:
  /// The margin narrows to nothing over this many rounds without a missed deadline.
  static constexpr int kWaryRounds = 64;

  int wary_rounds_ = 0;
  /// How long the slower of the recent rounds took.
  Duration estimate_{0};
  Duration last_took_{0};
};

}  // namespace tiltyard::core
