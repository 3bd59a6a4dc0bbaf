// Writers that meet on one table.
#include <cstdint>
#include <vector>

#include "tests/stress/faulty_pipeline.h"
#include "tests/stress/receipts.h"

namespace tiltyard::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Contention : public FaultyTable {
 protected:
  Transaction update(RowAddress address, tools::Row row) const {
    return Transaction::update_rows(1, {address}, {file_of(row)});
  }

  Table table_ = open(coordinator_);
};

TEST_F(Contention, FiveHundredStaleAppendsAllCommitUnderFreshIds) {
  Receipts receipts;
  on_threads(50, [&](int thread) {
    std::vector<std::future<Outcome>> pending(10);
    const auto id = [thread](int i) { return kSeeded + thread + (std::int64_t{50} * i); };
    for (int i = 0; i < 10; ++i) pending[i] = table_.commit_async(append(id(i)));
    for (int i = 0; i < 10; ++i) receipts.note(id(i), pending[i].get());
  });
  EXPECT_EQ(receipts.count(kCommitted), 500);
  receipts.expect_true_of(added_ids());
  const Snapshot head = table_.snapshot();
  EXPECT_EQ(head.fragment_count(), 502);
  EXPECT_EQ(head.header().max_fragment_id(), 501);
}

TEST_F(Contention, OnlyTheSecondUpdateOfARowIsLeftOutOfAMixedGroup) {
  const auto outcomes = commit_together(table_, {append(20), Transaction::delete_rows(1, {{0, 1}}),
                                                 update({0, 2}, {2, 7}), update({0, 2}, {2, 8})});
  ASSERT_THAT(outcomes,
              ElementsAre(Ends(kCommitted), Ends(kCommitted), Ends(kCommitted), Ends(kConflict)));
  EXPECT_EQ(table_.version().number, 2);
  EXPECT_TRUE(outcomes[3].retryable);
  EXPECT_EQ(outcomes[3].conflict.version, 2);
  EXPECT_THAT(outcomes[3].conflict.rows, ElementsAre(RowAddress{0, 2}));
  EXPECT_THAT(deleted_ids(), ElementsAre(1));
  EXPECT_THAT(stored_rows(), ::testing::Contains(tools::Row{2, 7}));
  EXPECT_EQ(stored_rows().size(), kSeeded);
}

TEST_F(Contention, DeletesOfOneFragmentAddUpEvenIfTheyOverlap) {
  EXPECT_THAT(table_.commit(Transaction::delete_rows(1, {{0, 1}})), Ends(kCommitted));
  EXPECT_THAT(table_.commit(Transaction::delete_rows(1, {{0, 2}})), Ends(kCommitted));
  EXPECT_THAT(table_.commit(Transaction::delete_rows(1, {{0, 1}, {0, 3}})), Ends(kCommitted));
  EXPECT_THAT(deleted_ids(), ElementsAre(1, 2, 3));
}

TEST_F(Contention, TheLaterOfADeleteAndAnUpdateOfOneRowMustRedo) {
  EXPECT_THAT(table_.commit(update({0, 1}, {1, 7})), Ends(kCommitted));
  EXPECT_THAT(table_.commit(Transaction::delete_rows(1, {{0, 1}, {0, 2}})), Ends(kConflict));
  EXPECT_THAT(table_.commit(Transaction::delete_rows(1, {{0, 3}})), Ends(kCommitted));
  EXPECT_THAT(table_.commit(update({0, 3}, {3, 7})), Ends(kConflict));
  EXPECT_THAT(deleted_ids(), ElementsAre(3));
}

TEST_F(Contention, OfThreadsInTwoCoordinatorsThatUpdateOneRowExactlyOneWins) {
  Coordinator other = Coordinator::start().value();
  const std::vector<Table> tables = {table_, open(other)};
  std::vector<Outcome> outcomes(16);
  on_threads(16, [&](int i) { outcomes[i] = tables[i % 2].commit(update({0, 0}, {0, i + 1})); });
  const auto winner = std::ranges::find_if(outcomes, &Outcome::committed);
  ASSERT_NE(winner, outcomes.end());
  EXPECT_EQ(stored_rows().front(), (tools::Row{0, winner - outcomes.begin() + 1}));
  outcomes.erase(winner);
  EXPECT_THAT(outcomes, Each(Ends(kConflict)));
  EXPECT_EQ(stored_rows().size(), kSeeded);
}

TEST_F(Contention, UpsertsOfTwoCoordinatorsInsertEachKeyOnceAndTheLastWins) {
  // So many keys are loaded on other threads than the resolver's.
  constexpr std::int64_t kStored = 100'000;
  constexpr int kNewKeys = 10;
  const Fragment large = files_.write(tools::numbered_rows(kSeeded, kStored - kSeeded)).value();
  ASSERT_THAT(table_.commit(Transaction::append(1, {large})), Ends(kCommitted));
  Coordinator other = Coordinator::start().value();
  const std::vector<Table> tables = {table_, open(other)};
  std::vector<std::vector<Outcome>> outcomes(kNewKeys, std::vector<Outcome>(16));
  on_threads(16, [&](int i) {
    for (int key = 0; key < kNewKeys; ++key) {
      const tools::Row row{kStored + key, i};
      outcomes[key][i] =
          tables[i % 2].commit(Transaction::upsert(tools::as_rows({&row, 1}), {"id"}));
    }
  });

  std::vector<tools::Row> expected = tools::numbered_rows(0, kStored);
  for (const std::vector<Outcome>& of_key : outcomes) {
    EXPECT_THAT(of_key, Each(Ends(kCommitted)));
    EXPECT_EQ(std::ranges::count(of_key, 1, &Outcome::inserted), 1);
    const auto last = std::ranges::max_element(of_key, {}, &Outcome::offset);
    expected.push_back({std::ssize(expected), last - of_key.begin()});
  }
  EXPECT_EQ(stored_rows(), expected);
}

TEST_F(Contention, OneUuidFromManyThreadsCommitsOnce) {
  Coordinator other = Coordinator::start().value();
  const std::vector<Table> tables = {table_, open(other)};
  const Transaction transaction = append(20);
  on_threads(16, [&](int i) {
    const Outcome outcome = tables[i % 2].commit(transaction);
    EXPECT_THAT(outcome, Ends(kCommitted));
    EXPECT_EQ(outcome.version, 2);
  });
  EXPECT_THAT(added_ids(), ElementsAre(20));
}

TEST_F(Contention, ALostRaceDoesNotWaitOutThePublishInterval) {
  const auto paced = start(1, {.publish_interval = kNotDuringTheTest});
  ASSERT_THAT(table_.commit(append(20)), Ends(kCommitted));
  EXPECT_THAT(paced->submit(append(21)).get(), Ends(kCommitted));
  EXPECT_EQ(paced->count_of("lost_race"), 1);
}

TEST_F(Contention, AColumnFileMustHoldTheDeletedRowsToo) {
  const Fragment short_file = files_.write(tools::numbered_rows(0, 9)).value();
  const Outcome outcome = table_.commit(
      Transaction::replace_data(1, {{.fragment_id = 0, .file = short_file.files(0)}}));
  EXPECT_THAT(outcome, Ends(kInvalid));
  EXPECT_THAT(outcome.message, ::testing::HasSubstr("has 9 rows, but its fragment has 10"));
}

}  // namespace
}  // namespace tiltyard::testing
