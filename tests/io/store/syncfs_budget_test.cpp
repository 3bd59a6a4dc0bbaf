#include "io/store/local/syncfs_budget.h"

#include <cstdint>

#include <gmock/gmock.h>

namespace tiltyard::testing {
namespace {

using io::local::SyncfsBudget;

/// How many syncs of 64 files go one by one before a `syncfs`, up to a thousand.
int syncs_before_syncfs(SyncfsBudget& budget, std::uint64_t unwritten) {
  int syncs = 0;
  while (syncs < 1000 && !budget.allows(64, unwritten)) ++syncs;
  return syncs;
}

TEST(SyncfsBudget, AllowsEverySyncOfAQuietDisk) {
  SyncfsBudget budget;
  for (int i = 0; i < 10; ++i) EXPECT_EQ(syncs_before_syncfs(budget, 4 << 20), 0);
}

TEST(SyncfsBudget, SavesUpEachTimeForALittleThatOthersLeft) {
  SyncfsBudget budget;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(syncs_before_syncfs(budget, 60 << 20), 3);
}

TEST(SyncfsBudget, NeverWaitsForALot) {
  SyncfsBudget budget;
  EXPECT_EQ(syncs_before_syncfs(budget, 100 << 20), 1000);
}

TEST(SyncfsBudget, TheKernelSaysWhatIsUnwritten) {
  EXPECT_TRUE(io::local::unwritten_bytes().has_value());
}

}  // namespace
}  // namespace tiltyard::testing
