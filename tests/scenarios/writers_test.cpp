// What goes wrong for concurrent writers: keys, preconditions, identifiers, churn and starvation.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <future>
#include <latch>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/scenarios/table_fixture.h"
#include "tests/support/lance_files.h"

namespace tiltyard {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

INSTANTIATE_TEST_SUITE_P(StableRowIds, Scenario, ::testing::Bool());

TEST_P(Scenario, OneNewKeyTwice) {
  const auto insert = [this](std::int64_t key) {
    Transaction upsert = Transaction::update_rows(1, {}, {write({{.id = key}})});
    upsert.intent().inserted_keys = {.field_ids = {0}, .keys = {{key}}};
    return upsert;
  };
  EXPECT_THAT(commit_together({insert(99), insert(99), insert(98)}),
              ElementsAre(IsCommitted(), MustBeRedone(), IsCommitted()));

  // The log, and not only this coordinator's memory, has the keys.
  Coordinator other = Coordinator::start().value();
  const Table reopened = other.open(folder.path()).value();
  EXPECT_THAT(reopened.commit(insert(99)), MustBeRedone());
  EXPECT_THAT(reopened.commit(insert(97)), IsCommitted());
  EXPECT_EQ(std::ranges::count(rows(reopened.snapshot()), 99, &Row::id), 1);
}

TEST_P(Scenario, ExactVersion) {
  ASSERT_THAT(table.commit(append(1, 20)), IsCommitted());
  const Outcome late = table.commit(append(1, 21), {.expect_version = 1});
  EXPECT_THAT(late, MustBeRedone());
  EXPECT_EQ(late.conflict, (Conflict{.version = 2, .expected_version = 1}));

  const auto grouped = commit_together({append(1, 22), append(1, 23)}, {.expect_version = 2});
  EXPECT_EQ(grouped[0].version, 3);
  EXPECT_EQ(grouped[1].conflict, (Conflict{.version = 3, .expected_version = 2}));
  EXPECT_EQ(table.snapshot().row_count(), 22);
}

TEST_P(Scenario, ExactVersionCountsOtherWritersVersions) {
  Coordinator other = Coordinator::start().value();
  ASSERT_THAT(other.open(folder.path()).value().commit(append(1, 20)), IsCommitted());
  EXPECT_EQ(table.commit(append(1, 21), {.expect_version = 1}).conflict.version, 2);
  ASSERT_THAT(other.open(folder.path()).value().commit(append(1, 22)), IsCommitted());
  EXPECT_THAT(table.commit(append(1, 23), {.expect_version = 3}), IsCommitted());
}

TEST_P(Scenario, IdentifiersNeverStartAgain) {
  const auto expect_next = [this](std::uint32_t fragment, std::uint64_t row_id) {
    EXPECT_EQ(table.snapshot().header().next_row_id(), GetParam() ? row_id : 0);
    EXPECT_THAT(table.commit(append(table.version(), 50)).new_fragment_ids, ElementsAre(fragment));
  };
  EXPECT_THAT(
      table.commit(Transaction::overwrite(1, tools::row_schema(), {write({{}})})).new_fragment_ids,
      ElementsAre(2));
  expect_next(3, 21);
  ASSERT_THAT(table.commit(Transaction::delete_rows(3, {{2, 0}, {3, 0}})), IsCommitted());
  EXPECT_EQ(table.snapshot().fragment_count(), 0);
  expect_next(4, 22);
  ASSERT_THAT(table.commit(Transaction::restore(5, 1)), IsCommitted());
  expect_next(5, 23);
}

TEST_P(Scenario, FragmentZeroIsIssuedOnceToo) {
  const testing::TemporaryFolder other;
  const Table small = coordinator.open(other.path(), {.sync = false}).value();
  const auto fragment = [&] {
    return tools::RowStore::open(other.path()).value().write(tools::numbered_rows(0, 1)).value();
  };
  EXPECT_THAT(small.commit(Transaction::create(tools::row_schema(), {fragment()})).new_fragment_ids,
              ElementsAre(0));
  ASSERT_THAT(small.commit(Transaction::delete_rows(1, {{0, 0}})), IsCommitted());
  Coordinator restarted = Coordinator::start().value();
  EXPECT_THAT(restarted.open(other.path())
                  .value()
                  .commit(Transaction::append(2, {fragment()}))
                  .new_fragment_ids,
              ElementsAre(1));
}

TEST_P(Scenario, StableRowIdsAndTheFileVersionAreOptionsOfCreating) {
  const testing::TemporaryFolder other;
  const Table empty = coordinator.open(other.path(), {.sync = false}).value();
  Transaction create = Transaction::create(tools::row_schema(), {});
  create.intent().stable_row_ids = GetParam();
  create.intent().file_version = "2.1";
  ASSERT_THAT(empty.commit(create), IsCommitted());
  EXPECT_EQ(empty.snapshot().stable_row_ids(), GetParam());
  EXPECT_EQ(empty.snapshot().header().data_format().version(), "2.1");
  EXPECT_THAT(empty.commit(append(1, 0)).message, HasSubstr("the table's is 2.1"));
}

// Each writer replaces a row of its own again and again, by a delete and an append in one commit.
TEST_P(Scenario, OneRowChurn) {
  constexpr std::uint32_t kWriters = 16;
  constexpr int kRounds = 6;
  std::vector<RowAddress> addresses(kWriters);
  for (std::uint32_t id = 0; id < kWriters; ++id) addresses[id] = {id / 10, id % 10};
  const auto start_writers = [&](const Table& shared, int first_round, int last_round) {
    std::vector<std::jthread> writers(kWriters);
    for (std::uint32_t id = 0; id < kWriters; ++id) {
      writers[id] = std::jthread([&, shared, id, first_round, last_round] {
        for (int round = first_round; round <= last_round; ++round) {
          const Version read = shared.version();
          const Outcome outcome =
              shared.commit_atomic({Transaction::delete_rows(read, {addresses[id]}),
                                    Transaction::append(read, {write({{id, round}})})});
          ASSERT_THAT(outcome, IsCommitted());
          addresses[id] = {outcome.new_fragment_ids.at(0), 0};
        }
      });
    }
    return writers;
  };
  // These rounds fall into whatever groups the threads' timing makes.
  start_writers(table, 1, kRounds - 1).clear();

  // The last is forced into one group: it waits for an interval that only closing cuts short.
  Coordinator paced = Coordinator::start().value();
  const Table held =
      paced.open(folder.path(), {.sync = false, .publish_interval = std::chrono::hours(1)}).value();
  const Outcome before = held.commit(Transaction::append(held.version(), {}));
  ASSERT_THAT(before, IsCommitted());
  std::vector<std::jthread> writers = start_writers(held, kRounds, kRounds);
  while (held.statistics().in_flight < kWriters && !HasFailure())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  paced.close();
  writers.clear();

  const Snapshot head = table.refresh().value();
  EXPECT_EQ(head.version().number, before.version + 1);
  for (std::uint64_t version = 1; version <= head.version().number; ++version) {
    EXPECT_TRUE(std::ranges::equal(rows(table.snapshot_at(version).value()),
                                   tools::numbered_rows(0, 20), {}, &Row::id, &Row::id))
        << "version " << version;
  }
  EXPECT_EQ(std::ranges::count(rows(head), kRounds, &Row::value), kWriters);
}

TEST_P(Scenario, OverloadIsRefusedOnArrival) {
  Coordinator paced = Coordinator::start().value();
  const Table busy =
      paced.open(folder.path(), {.publish_interval = std::chrono::hours(1), .max_in_flight = 1})
          .value();
  ASSERT_THAT(busy.commit(append(1, 20)), IsCommitted());
  busy.commit_async(append(1, 21));  // It waits for the next interval.
  auto refused = busy.commit_async(append(1, 22));
  ASSERT_EQ(refused.wait_for(std::chrono::seconds(0)), std::future_status::ready);
  EXPECT_EQ(refused.get().status, Outcome::Status::kFailed);
  paced.close(Duration(0));
}

TEST_P(Scenario, AddingAColumnDoesNotStarveUnderIngest) {
  pb::Schema schema = tools::row_schema();
  pb::Field& added = *schema.add_fields() = schema.fields(1);
  added.set_id(2);
  added.set_name("added");
  added.set_nullable(true);
  std::vector<Fragment> fragments = table.snapshot().fragments();
  testing::HollowDataFile column{.rows = 10};
  *column.schema.add_fields() = added;
  for (Fragment& fragment : fragments) {
    pb::DataFile& file = *fragment.add_files();
    file.set_path(tools::random_data_file_name());
    file.add_fields(added.id());
    file.add_column_indices(0);
    file.set_file_major_version(2);
    std::ofstream(folder / ("data/" + file.path())) << column.bytes();
  }
  Transaction merge = Transaction::merge(1, schema, fragments, Nullability::kPreserved);

  ASSERT_THAT(table.commit(append(1, 20)), IsCommitted());
  ASSERT_THAT(table.commit(Transaction::delete_rows(1, {{0, 4}})), IsCommitted());
  std::atomic<bool> merged = false;
  std::latch ingesting(1);
  auto ingest = std::async(std::launch::async, [&] {
    std::uint64_t appended = 0;
    for (bool last = false; !last; ++appended) {
      last = merged;
      EXPECT_THAT(table.commit(append(1, 21)), IsCommitted());
      if (appended == 0) ingesting.count_down();
    }
    return appended;
  });
  ingesting.wait();
  EXPECT_THAT(table.commit(merge), MustBeRedone());
  merge.intent().leave_new_rows_null = true;
  const Outcome outcome = table.commit(merge);
  merged = true;
  const std::uint64_t appended = ingest.get();
  ASSERT_THAT(outcome, IsCommitted());
  EXPECT_EQ(table.snapshot().row_count(), 20 + appended);

  const Snapshot widened = table.snapshot_at(outcome.version).value();
  std::vector<std::uint32_t> unseen(widened.fragment_count() - 2);
  std::iota(unseen.begin(), unseen.end(), 2);
  EXPECT_EQ(outcome.fragments_left_null, unseen);
  EXPECT_EQ(widened.fragment(0).value().files_size(), 2);
  EXPECT_THAT(table.deleted_rows(widened, 0).value(), ElementsAre(4));
}

}  // namespace
}  // namespace tiltyard
