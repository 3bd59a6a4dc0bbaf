#include "core/publish/pacer.h"

#include <chrono>

#include <gtest/gtest.h>

namespace tiltyard::core {
namespace {

using std::chrono::milliseconds;

Pacer pacer_with_interval(Duration interval) {
  return Pacer({.linger = milliseconds(5),
                .interval = interval,
                .eager_batch = 100,
                .max_unfinished = 1000});
}

TEST(Pacer, ALoneCallerNeverWaits) {
  Pacer pacer = pacer_with_interval({});
  for (int i = 0; i < 30; i += 10) {
    pacer.observe(1);
    ASSERT_LE(pacer.start_of(1).value(), milliseconds(i));
    pacer.started(1, milliseconds(i));
    pacer.finished(1, milliseconds(i + 10));
  }
}

TEST(Pacer, HalvesOfACrowdAreBroughtTogetherButNotAwaitedForLong) {
  Pacer pacer = pacer_with_interval({});
  pacer.started(40, milliseconds(0));
  pacer.observe(64);
  EXPECT_EQ(pacer.start_of(24), std::nullopt);
  pacer.finished(40, milliseconds(20));
  EXPECT_EQ(pacer.start_of(63), milliseconds(25));
  EXPECT_LE(pacer.start_of(64).value(), milliseconds(20));
}

TEST(Pacer, ASlowStoreIsWorthALongerWaitButOneStallIsNot) {
  Pacer pacer = pacer_with_interval({});
  const auto wait_after_half_a_crowd = [&pacer](int start, int end) {
    pacer.started(8, milliseconds(start));
    pacer.observe(16);
    pacer.finished(8, milliseconds(end));
    return pacer.start_of(8).value() - milliseconds(end);
  };
  EXPECT_EQ(wait_after_half_a_crowd(0, 9), milliseconds(5));
  EXPECT_EQ(wait_after_half_a_crowd(20, 110), milliseconds(5));
  EXPECT_EQ(wait_after_half_a_crowd(120, 240), milliseconds(30));
  EXPECT_EQ(wait_after_half_a_crowd(280, 282), milliseconds(2));
}

TEST(Pacer, AStallThatEndsInTwoReportsIsStillOneStall) {
  Pacer pacer = pacer_with_interval({});
  pacer.started(8, milliseconds(0));
  pacer.observe(16);
  pacer.finished(3, milliseconds(300));
  pacer.finished(5, milliseconds(301));
  EXPECT_EQ(pacer.start_of(8), milliseconds(306));
}

TEST(Pacer, LargeBatchesOverlapUpToABound) {
  Pacer pacer = pacer_with_interval({});
  pacer.started(600, milliseconds(0));
  EXPECT_EQ(pacer.start_of(100), milliseconds(0));
  pacer.started(400, milliseconds(1));
  EXPECT_EQ(pacer.start_of(100), std::nullopt);
}

TEST(Pacer, TheIntervalHoldsUntilClosing) {
  Pacer pacer = pacer_with_interval(milliseconds(50));
  pacer.started(1, milliseconds(10));
  EXPECT_EQ(pacer.start_of(500), milliseconds(60));
  pacer.hurry();
  EXPECT_EQ(pacer.start_of(1), milliseconds(10));
}

}  // namespace
}  // namespace tiltyard::core
