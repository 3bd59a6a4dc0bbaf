// What a staging area adds to its core: files, outcomes and lifetimes.
#include <algorithm>
#include <filesystem>
#include <set>
#include <string>

#include "tests/scenarios/table_fixture.h"
#include "tests/support/status_matchers.h"
#include "tiltyard/staging.h"

namespace tiltyard {
namespace {

using ::testing::ElementsAre;
using testing::Fails;
using ::testing::HasSubstr;
using testing::IsOk;

class Area : public Scenario {
 protected:
  /// Appends ids 20 and 21, and then gives the rows 20 and 3 the value 7.
  StagingArea two_stages() const {
    StagingArea area(table);
    const StagedWrite added =
        area.stage(Transaction::append(area.view().version(), {write({{20, 0}, {21, 0}})})).value();
    const auto staged = static_cast<std::uint32_t>(added.new_fragments.at(0).id());
    EXPECT_THAT(area.stage(Transaction::update_rows(area.view().version(), {{staged, 0}, {0, 3}},
                                                    {write({{20, 7}, {3, 7}})})),
                IsOk());
    return area;
  }

  std::set<std::string> stored_files() const {
    // Not the version hint or the log's archive, which are written in the background.
    const std::set<std::string> kinds = {".lance", ".bin", ".manifest", ".txn"};
    std::set<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
      if (kinds.contains(entry.path().extension())) paths.insert(entry.path());
    }
    return paths;
  }

  void remove_unused_files(const StagingArea& area) const {
    for (const std::string& path : area.unused_files()) {
      EXPECT_TRUE(std::filesystem::remove(folder / path)) << path;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(StableRowIds, Area, ::testing::Bool());

TEST_P(Area, CommitsNothingIfOneStageHasItsColumnsExchanged) {
  StagingArea area = two_stages();
  Fragment exchanged = write({{22, 0}});
  exchanged.mutable_files(0)->mutable_fields()->SwapElements(0, 1);
  ASSERT_THAT(area.stage(Transaction::append(area.view().version(), {exchanged})), IsOk());
  const Outcome outcome = area.commit();
  EXPECT_EQ(outcome.status, Outcome::Status::kInvalid);
  EXPECT_THAT(outcome.message, HasSubstr("column \"value\" as the table's \"id\""));
  EXPECT_EQ(table.version().number, 1);
}

TEST_P(Area, ReadsItsOwnWritesAndCommitsThemAsOne) {
  ASSERT_THAT(table.commit(Transaction::delete_rows(1, {{0, 0}})), IsCommitted());
  StagingArea area = two_stages();
  const Snapshot view = area.view();
  EXPECT_EQ(view.row_count(), 21);
  EXPECT_THAT(table.deleted_rows(view, 0).value(), ElementsAre(0, 3));
  EXPECT_EQ(std::ranges::count(rows(view), 7, &Row::value), 2);
  EXPECT_EQ(table.snapshot().row_count(), 19);

  const Outcome outcome = area.commit();
  EXPECT_EQ(outcome.version, 3) << outcome;
  EXPECT_EQ(rows(table.snapshot()), rows(view));
  EXPECT_TRUE(table.verify().value().sound());
}

TEST_P(Area, AViewOutlivesItsAreaAndLaterCommits) {
  const Snapshot view = two_stages().view();
  const std::vector<Row> seen = rows(view);
  ASSERT_THAT(table.commit(append(1, 30)), IsCommitted());
  ASSERT_THAT(table.commit(Transaction::delete_rows(2, {{0, 5}, {2, 0}})), IsCommitted());
  EXPECT_EQ(rows(view), seen);
  EXPECT_EQ(seen.size(), 22);
}

TEST_P(Area, AProvisionalIdCannotBeCommittedPastTheArea) {
  const Snapshot view = two_stages().view();
  ASSERT_THAT(table.commit(append(1, 30)), IsCommitted());
  const Outcome outcome = table.commit(Transaction::delete_rows(view.version(), {{2, 0}}));
  EXPECT_EQ(outcome.status, Outcome::Status::kConflict) << outcome;
  EXPECT_FALSE(outcome.retryable);
}

TEST_P(Area, GivingUpLeavesNothingOnceItsFilesAreRemoved) {
  const std::set<std::string> before = stored_files();
  StagingArea area = two_stages();
  ASSERT_THAT(area.view_manifest(), IsOk());
  ASSERT_THAT(area.write_detached_view(), IsOk());
  ASSERT_THAT(area.write_detached_view(), IsOk());
  EXPECT_EQ(table.refresh().value().version().number, 1);
  remove_unused_files(area);
  EXPECT_EQ(stored_files(), before);
}

TEST_P(Area, AfterACommitOnlyLeftoversAreUnused) {
  StagingArea area = two_stages();
  const Version savepoint = area.savepoint();
  ASSERT_THAT(area.stage(append(savepoint, 30)), IsOk());
  ASSERT_THAT(area.write_detached_view(), IsOk());
  ASSERT_THAT(area.roll_back(savepoint), IsOk());
  ASSERT_THAT(area.commit(), IsCommitted());
  // The rolled-back data file, and a view's manifest and two deletion files.
  EXPECT_EQ(area.unused_files().size(), 4);
  remove_unused_files(area);
  EXPECT_EQ(rows(table.snapshot()).size(), 22);
  EXPECT_TRUE(table.verify().value().sound());
}

TEST_P(Area, CommitsOnceAndThenCannotChange) {
  StagingArea area = two_stages();
  const Outcome first = area.commit();
  const Outcome again = area.commit();
  EXPECT_TRUE(again.duplicate) << again;
  EXPECT_EQ(again.offset, first.offset);
  constexpr auto kTooLate = absl::StatusCode::kFailedPrecondition;
  EXPECT_THAT(area.stage(append(1, 30)), Fails(kTooLate, "committed"));
  EXPECT_THAT(area.roll_back(1), Fails(kTooLate, "committed"));
}

TEST_P(Area, ARefusedCommitCanBeMendedAndTriedAgain) {
  StagingArea area = two_stages();
  const Version savepoint = area.savepoint();
  const Fragment missing = write({{.id = 30}});
  std::filesystem::remove(folder / ("data/" + missing.files(0).path()));
  ASSERT_THAT(area.stage(Transaction::append(savepoint, {missing})), IsOk());
  EXPECT_THAT(area.commit().message, HasSubstr(missing.files(0).path()));
  ASSERT_THAT(area.roll_back(savepoint), IsOk());

  ASSERT_THAT(table.commit(append(1, 31)), IsCommitted());
  EXPECT_EQ(area.commit({.expect_version = 1}).conflict,
            (Conflict{.version = 2, .expected_version = 1}));
  EXPECT_THAT(area.commit().new_fragment_ids, ElementsAre(3, 4));
  EXPECT_EQ(rows(table.snapshot()).size(), 23);
}

TEST_P(Area, CanPinAnEarlierVersionOrNone) {
  ASSERT_THAT(table.commit(append(1, 20)), IsCommitted());
  StagingArea earlier(table, table.snapshot_at(1).value());
  EXPECT_EQ(earlier.commit().status, Outcome::Status::kInvalid);
  ASSERT_THAT(earlier.stage(append(1, 21)), IsOk());
  EXPECT_EQ(earlier.view().row_count(), 21);
  EXPECT_EQ(earlier.commit().version, 3);

  const testing::TemporaryFolder other;
  const Table absent = coordinator.open(other.path(), {.sync = false}).value();
  StagingArea creation(absent);
  ASSERT_THAT(creation.stage(Transaction::create(tools::row_schema(), {})), IsOk());
  EXPECT_EQ(creation.view().schema().fields_size(), 2);
  EXPECT_EQ(creation.commit().version, 1);

  StagingArea mistaken(table, absent.snapshot());
  ASSERT_THAT(mistaken.stage(append(1, 22)), IsOk());
  EXPECT_THAT(mistaken.commit().message, HasSubstr("another table"));
}

}  // namespace
}  // namespace tiltyard
