#include "core/publish/rival_detector.h"

#include <cstddef>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>

namespace tiltyard::core {
namespace {

class AttemptWatchTest : public ::testing::Test {
 protected:
  static constexpr std::size_t kPageSize = 16;

  static std::string name(std::uint64_t read_version, const std::string& uuid) {
    return std::to_string(read_version) + '-' + uuid + ".txn";
  }

  /// Lance has made all versions up to this one.
  void add_history(std::uint64_t head) {
    for (; head_ < head; ++head_) folder_[name(head_, "old" + std::to_string(head_))];
  }

  bool look() {
    RivalDetector::Page page;
    for (auto file = folder_.upper_bound(watch_.after());
         file != folder_.end() && page.size() < kPageSize; ++file) {
      page.insert(*file);
    }
    return watch_.shows_new_attempt(page, head_);
  }

  RivalDetector watch_{kPageSize};
  RivalDetector::Page folder_;
  std::uint64_t head_ = 1;
};

TEST_F(AttemptWatchTest, SeesEachAttemptOnceWhileAllNamesFitAPage) {
  add_history(5);
  head_ = 70'000;
  EXPECT_FALSE(look());
  folder_[name(2, "rival")] = "first";
  EXPECT_TRUE(look());
  EXPECT_FALSE(look());
  // Old Lance writes the same name again, and new Lance removes it in between.
  folder_[name(2, "rival")] = "second";
  EXPECT_TRUE(look());
  folder_.erase(name(2, "rival"));
  EXPECT_FALSE(look());
  folder_[name(2, "rival")] = "second";
  EXPECT_TRUE(look());
}

TEST_F(AttemptWatchTest, PassesOverWhatIsNoRivalsAttempt) {
  look();
  watch_.ignore(name(9, "landed"));
  folder_[name(7, "landed")];
  folder_['0' + name(7, "unannounced")];
  folder_["notes"];
  EXPECT_FALSE(look());

  watch_.forget_last_page();
  folder_[name(7, "long-ago")];
  EXPECT_FALSE(look());
}

TEST_F(AttemptWatchTest, AnOldNameThatMovesOntoThePageIsNotNew) {
  add_history(100);
  head_ = 100;
  look();
  folder_.erase(name(1, "old1"));
  EXPECT_FALSE(look());
}

TEST_F(AttemptWatchTest, FollowsTheHeadPastALongHistoryAndIntoMoreDigits) {
  add_history(9'900);
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(look());
  int missed = 0;
  for (; head_ < 10'200; ++head_) {
    folder_[name(head_ - 1, "rival" + std::to_string(head_))];
    missed += look() ? 0 : 1;
    EXPECT_FALSE(look()) << head_;
  }
  // Now and then one falls just past the page, and is seen only when it tries again.
  EXPECT_LT(missed, 300 / 6);
}

}  // namespace
}  // namespace tiltyard::core
