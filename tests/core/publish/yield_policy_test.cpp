#include "core/publish/yield_policy.h"

#include <chrono>
#include <optional>

#include <gtest/gtest.h>

namespace tiltyard::core {
namespace {

using namespace std::chrono_literals;

TEST(YieldPolicy, YieldsFromARivalsAttemptUntilItsVersion) {
  YieldPolicy policy(4s);
  policy.published(1s);
  EXPECT_EQ(policy.yield_until(1s), std::nullopt);
  policy.rival_tried(2s);
  EXPECT_EQ(policy.yield_until(3s), 6s);
  EXPECT_EQ(policy.yield_until(6s), std::nullopt);
  policy.rival_published();
  policy.published(3s);
  EXPECT_EQ(policy.yield_until(3s), std::nullopt);
}

TEST(YieldPolicy, TakesAVersionBetweenTwoYields) {
  YieldPolicy policy(4s);
  policy.published(1s);
  policy.rival_published();
  policy.rival_tried(2s);
  EXPECT_EQ(policy.yield_until(2s), std::nullopt);
  policy.published(3s);
  EXPECT_EQ(policy.yield_until(3s), 6s);
}

TEST(YieldPolicy, RivalsThatNeverCommitTakeAtMostHalfTheTime) {
  YieldPolicy policy(4s);
  policy.published(1s);
  policy.rival_tried(1s);
  policy.yielded_in_vain(1s, 5s);
  policy.rival_tried(8s);
  EXPECT_EQ(policy.yield_until(8s), std::nullopt);
  EXPECT_EQ(policy.yield_until(9s), 12s);
}

TEST(YieldPolicy, OnlyVersionsInQuickSuccessionCrowdOthers) {
  YieldPolicy policy(4s);
  EXPECT_FALSE(policy.is_crowding(0s));
  policy.published(1s);
  EXPECT_TRUE(policy.is_crowding(1500ms));
  EXPECT_FALSE(policy.is_crowding(2s));
}

TEST(YieldPolicy, ZeroTurnsItOff) {
  YieldPolicy policy(0s);
  policy.published(1s);
  policy.rival_tried(1s);
  EXPECT_FALSE(policy.is_crowding(1s));
  EXPECT_EQ(policy.yield_until(1s), std::nullopt);
}

}  // namespace
}  // namespace tiltyard::core
