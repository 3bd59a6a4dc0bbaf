#include "core/stage/courtesy.h"

#include <algorithm>
#include <chrono>

#include <gtest/gtest.h>

namespace tiltyard::core {
namespace {

using namespace std::chrono_literals;

class CourtesyTest : public ::testing::Test {
 protected:
  using Time = Courtesy::Time;

  /// Publishes for `span`, every `cycle` unless told to pause. Gives the share of that time in
  /// which a rival who needs 60 ms could have started and won.
  double open_share(Time span, Time cycle, Time round_trip = 20ms) {
    const Time began = now_;
    Time open{0};
    while (now_ < began + span) {
      courtesy_.observe_round_trip(round_trip);
      courtesy_.published(now_);
      const Time gap = std::max(now_ + cycle, courtesy_.next_put()) - now_;
      open += std::max<Time>(gap - 60ms, 0ms);
      now_ += gap;
    }
    return std::chrono::duration<double>(open) / (now_ - began);
  }

  bool never_paused() const { return courtesy_.next_put() == Time::min(); }

  Courtesy courtesy_;
  Time now_{0};
};

TEST_F(CourtesyTest, KeepsAFifthOpenAndHalfWhileThereIsARival) {
  EXPECT_NEAR(open_share(20s, 40ms), 0.2, 0.02);
  courtesy_.rival_published(now_);
  EXPECT_NEAR(open_share(30s, 40ms), 0.5, 0.02);
  EXPECT_NEAR(open_share(20s, 40ms), 0.2, 0.02);
}

TEST_F(CourtesyTest, NeverPausesIfTheGapsAreWideEnough) {
  open_share(20s, 80ms);
  EXPECT_TRUE(never_paused());
}

TEST_F(CourtesyTest, NeverPausesAShortBurst) {
  for (int burst = 0; burst < 10; ++burst, now_ += 1s) open_share(500ms, 40ms);
  EXPECT_TRUE(never_paused());
}

TEST_F(CourtesyTest, NeverPausesOnADiskWhoseListingsAreSometimesSlow) {
  for (int i = 0; i < 100; ++i) {
    open_share(10ms, 100us, 50us);
    open_share(4ms, 500us, 10ms);
  }
  EXPECT_TRUE(never_paused());
}

}  // namespace
}  // namespace tiltyard::core
