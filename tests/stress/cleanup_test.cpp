// A table whose versions, or whose whole folder, are removed under an open coordinator.
#include <cstdint>
#include <filesystem>

#include "core/format/paths.h"
#include "tests/stress/live_table.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;

class Cleanup : public LiveTable {
 protected:
  std::string manifest(std::uint64_t version) const {
    return location_ + "/" + core::manifest_path(version, core::Naming::kV2);
  }

  void commit_elsewhere(Transaction transaction) const {
    Coordinator other = Coordinator::start().value();
    ASSERT_THAT(open(other).commit(std::move(transaction)), Ends(kCommitted));
  }

  Table table_ = open(coordinator_);
};

TEST_F(Cleanup, ANameThatItFreedIsNotTakenForTheHead) {
  commit_elsewhere(append(20));
  commit_elsewhere(append(21));
  for (const int version : {1, 2}) ASSERT_TRUE(std::filesystem::remove(manifest(version)));

  const Transaction late = append(22);
  const Outcome first = table_.commit(late);
  ASSERT_THAT(first, ::testing::AnyOf(Ends(kCommitted), Ends(kConflict)));
  EXPECT_EQ(added_ids(), (first.committed() ? Ids{20, 21, 22} : Ids{20, 21}));
  EXPECT_FALSE(std::filesystem::exists(manifest(2)));

  const Outcome again = table_.commit(Transaction(late).set_read_version(3));
  EXPECT_THAT(again, Ends(kCommitted));
  EXPECT_EQ(again.version, 4);
  EXPECT_THAT(added_ids(), ElementsAre(20, 21, 22));
}

TEST_F(Cleanup, AHoleInHistoryRevivesNoRow) {
  commit_elsewhere(Transaction::delete_rows(1, {{0, 1}}));
  commit_elsewhere(append(20));
  ASSERT_TRUE(std::filesystem::remove(manifest(2)));

  Coordinator fresh = Coordinator::start().value();
  Ids deleted = {1};
  std::uint32_t offset = 2;
  for (const Table& table : {open(fresh), table_}) {
    const Outcome outcome = table.commit(Transaction::delete_rows(1, {{0, offset}}));
    EXPECT_TRUE(outcome.committed() || (outcome.status == kConflict && outcome.retryable))
        << outcome;
    if (outcome.committed()) deleted.push_back(offset);
    ++offset;
  }
  EXPECT_EQ(deleted_ids(), deleted);
}

TEST_F(Cleanup, AnotherTableAtTheSamePathGetsNothing) {
  const Version old = table_.version();
  std::filesystem::remove_all(location_);
  seed();

  EXPECT_FALSE(table_.commit(append(20, old)).committed());
  coordinator_.close();

  Coordinator fresh = Coordinator::start().value();
  const Table table = open(fresh);
  const Outcome outcome = table.commit(append(21, old));
  EXPECT_THAT(outcome, Ends(kConflict));
  EXPECT_FALSE(outcome.retryable);
  EXPECT_EQ(table.refresh().value().version().number, 1);
  EXPECT_THAT(table.verify().value().problems, ::testing::IsEmpty());
}

TEST_F(Cleanup, ATableMadeAgainInTheSameFoldersGetsNothing) {
  ASSERT_THAT(table_.commit(append(20)), Ends(kCommitted));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(location_)) {
    if (entry.is_regular_file()) std::filesystem::remove(entry);
  }
  seed();
  Coordinator fresh = Coordinator::start().value();
  ASSERT_THAT(open(fresh).commit(append(21)), Ends(kCommitted));

  EXPECT_THAT(table_.commit(append(22, 2)), Ends(kFailed));
  coordinator_.close();
  EXPECT_THAT(added_ids(), ::testing::ElementsAre(21));
}

}  // namespace
}  // namespace tiltyard::testing
