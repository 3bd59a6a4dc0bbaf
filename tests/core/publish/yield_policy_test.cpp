#include "core/publish/yield_policy.h"

#include <chrono>
#include <optional>

#include <gtest/gtest.h>

namespace tiltyard::core {
namespace {

using namespace std::chrono_literals;

TEST(YieldPolicy, YieldsFromARivalsAttemptUntilItsVersion) {
  YieldPolicy courtesy(4s);
  courtesy.published(1s);
  EXPECT_EQ(courtesy.yield_until(1s), std::nullopt);
  courtesy.rival_tried(2s);
  EXPECT_EQ(courtesy.yield_until(3s), 6s);
  EXPECT_EQ(courtesy.yield_until(6s), std::nullopt);
  courtesy.rival_published();
  courtesy.published(3s);
  EXPECT_EQ(courtesy.yield_until(3s), std::nullopt);
}

TEST(YieldPolicy, TakesAVersionBetweenTwoYields) {
  YieldPolicy courtesy(4s);
  courtesy.published(1s);
  courtesy.rival_published();
  courtesy.rival_tried(2s);
  EXPECT_EQ(courtesy.yield_until(2s), std::nullopt);
  courtesy.published(3s);
  EXPECT_EQ(courtesy.yield_until(3s), 6s);
}

TEST(YieldPolicy, RivalsThatNeverCommitTakeAtMostHalfTheTime) {
  YieldPolicy courtesy(4s);
  courtesy.published(1s);
  courtesy.rival_tried(1s);
  courtesy.yielded_in_vain(1s, 5s);
  courtesy.rival_tried(8s);
  EXPECT_EQ(courtesy.yield_until(8s), std::nullopt);
  EXPECT_EQ(courtesy.yield_until(9s), 12s);
}

TEST(YieldPolicy, OnlyVersionsInQuickSuccessionCrowdOthers) {
  YieldPolicy courtesy(4s);
  EXPECT_FALSE(courtesy.is_crowding(0s));
  courtesy.published(1s);
  EXPECT_TRUE(courtesy.is_crowding(1500ms));
  EXPECT_FALSE(courtesy.is_crowding(2s));
}

TEST(YieldPolicy, ZeroTurnsItOff) {
  YieldPolicy courtesy(0s);
  courtesy.published(1s);
  courtesy.rival_tried(1s);
  EXPECT_FALSE(courtesy.is_crowding(1s));
  EXPECT_EQ(courtesy.yield_until(1s), std::nullopt);
}

}  // namespace
}  // namespace tiltyard::core
