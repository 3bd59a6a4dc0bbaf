// One submission's wait is not everybody's.
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <thread>

#include "core/log/segment.h"
#include "tests/stress/faulty_pipeline.h"

namespace tiltyard::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

bool is_ready(const std::future<Outcome>& outcome) {
  return outcome.wait_for(Duration::zero()) == std::future_status::ready;
}

class OldReadVersion : public FaultyTable {
 protected:
  /// Version 2 deletes row 0, and many versions follow. The pipeline has read none of them.
  void SetUp() override {
    const Table table = open(coordinator_);
    ASSERT_THAT(table.commit(Transaction::delete_rows(1, {{0, 0}})), Ends(kCommitted));
    while (table.version().number < 2 * actors::Tuning().versions_read_at_once)
      ASSERT_THAT(table.commit(append(++last_id_, table.version())), Ends(kCommitted));
    head_ = table.version().number;
    coordinator_.close();

    pipeline_ = start(1);
    // After these it looks uuids up in memory, so the next call for the log is for history.
    for (int i = 0; i < 8; ++i) ASSERT_THAT(submit_new(/*caller=*/0).get(), Ends(kCommitted));
    pipeline_->store().set_script([this](const StoreCall& call) {
      const bool hold = call.touches(core::kLogFolder) && !holding_.exchange(true);
      if (hold) holding_.notify_one();
      return std::optional(ScriptedFault{.held = hold});
    });
  }

  std::future<Outcome> submit_new(std::uint64_t caller) {
    return pipeline_->submit(append(++last_id_, head_), {.caller = caller});
  }

  std::int64_t last_id_ = kSeeded;
  std::uint64_t head_ = 0;
  std::atomic<bool> holding_ = false;
  std::unique_ptr<FaultyPipeline> pipeline_;
};

TEST_F(OldReadVersion, HoldsBackOnlyItsOwnCaller) {
  std::future<Outcome> old = pipeline_->submit(append(++last_id_, 1), {.caller = 1});
  holding_.wait(false);
  std::future<Outcome> follower = submit_new(1);
  for (int i = 0; i < 3; ++i) EXPECT_THAT(submit_new(2).get(), Ends(kCommitted));
  EXPECT_FALSE(is_ready(old) || is_ready(follower));

  pipeline_->store().release();
  const std::vector outcomes = {old.get(), follower.get()};
  EXPECT_THAT(outcomes, Each(Ends(kCommitted)));
  EXPECT_LT(outcomes[0].offset, outcomes[1].offset);
  EXPECT_EQ(pipeline_->count_of("waited_for_history"), 1);
}

TEST_F(OldReadVersion, IsJudgedByAllThatItMissedAndClosingWaitsForIt) {
  const Transaction update = Transaction::update_rows(1, {{0, 0}}, {file_of({.id = 0})});
  std::future<Outcome> old = pipeline_->submit(update, {.caller = 1});
  holding_.wait(false);
  ASSERT_THAT(submit_new(2).get(), Ends(kCommitted));
  std::jthread closer([this] { pipeline_->close(kNotDuringTheTest); });
  pipeline_->store().release();
  closer.join();

  ASSERT_TRUE(is_ready(old));
  const Outcome outcome = old.get();
  EXPECT_THAT(outcome, Ends(kConflict));
  EXPECT_EQ(outcome.conflict.version, 2);
}

TEST_F(OldReadVersion, LetsItsCallerGoOnOnceItsDeadlineHasPassed) {
  const CommitOptions options{.timeout = std::chrono::minutes(10), .caller = 1};
  std::future<Outcome> old = pipeline_->submit(append(++last_id_, 1), options);
  holding_.wait(false);
  clock_.skip(*options.timeout);
  EXPECT_THAT(submit_new(1).get(), Ends(kCommitted));
  EXPECT_THAT(old.get(), Ends(kFailed));
}

class KeepServing : public LiveTable {};

TEST_F(KeepServing, OnlyLongWorkLeavesTheActorsThreads) {
  const Table table = open(coordinator_);
  const auto offloaded = [&table] { return table.statistics().events.at("offloaded"); };
  ASSERT_THAT(table.commit(append(20)), Ends(kCommitted));
  ASSERT_THAT(table.commit(Transaction::reserve_fragments(2, 1)), Ends(kCommitted));
  EXPECT_EQ(offloaded(), 0);
  ConfigEdits edits;
  edits.config.entries["large"] = std::string(actors::Tuning().least_long_work, 'x');
  ASSERT_THAT(table.commit(Transaction::update_config(3, edits)), Ends(kCommitted));
  EXPECT_GT(offloaded(), 0);
}

TEST_F(KeepServing, NeitherReadingNorClosingWaitsForThePublishInterval) {
  const TableOptions paced{.publish_interval = kNotDuringTheTest};
  const Table table = open(coordinator_, paced);
  auto outcomes = table.commit_all(
      {Transaction::reserve_fragments(1, 1), Transaction::reserve_fragments(1, 1)});
  ASSERT_THAT(outcomes[0].get(), Ends(kCommitted));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(table.refresh().value().version().number, 2);
  EXPECT_EQ(open(coordinator_, paced).version().number, 2);
  EXPECT_FALSE(is_ready(outcomes[1]));
  coordinator_.close_table(table, kNotDuringTheTest);
  EXPECT_THAT(outcomes[1].get(), Ends(kCommitted));
}

TEST_F(KeepServing, ATableThatIsOpenedWhileItClosesStartsAfresh) {
  for (std::int64_t id = kSeeded; id < kSeeded + 20; id += 2) {
    const Table closing = open(coordinator_);
    std::future<Outcome> last = closing.commit_async(append(id));
    const std::jthread closer([&] { coordinator_.close_table(closing); });
    // A refresh is refused from the moment that closing begins.
    while (closing.refresh().ok()) std::this_thread::yield();
    const auto again = coordinator_.open(location_, {.sync = false});
    ASSERT_EQ(again.status(), absl::OkStatus());
    EXPECT_THAT(last.get(), Ends(kCommitted));
    EXPECT_THAT(again->commit(append(id + 1)), Ends(kCommitted));
  }
}

TEST_F(KeepServing, AnAtomicCommitNeedsNoThreadToWaitForIt) {
  const Table table = open(coordinator_);
  std::future<Outcome> first =
      table.commit_atomic_async({Transaction::delete_rows(1, {{0, 3}}), append(20)});
  std::promise<Outcome> second;
  // Its Update conflicts with the first, so its Append must not land either.
  table.commit_atomic_async(
      {append(21), Transaction::update_rows(1, {{0, 3}}, {file_of({.id = 3})})}, {},
      [&second](const Outcome& outcome) { second.set_value(outcome); });
  EXPECT_THAT(first.get(), Ends(kCommitted));
  EXPECT_THAT(second.get_future().get(), Ends(kConflict));
  EXPECT_THAT(table.commit_atomic_async({}).get(), Ends(kInvalid));
  coordinator_.close();
  EXPECT_THAT(added_ids(), ElementsAre(20));
  EXPECT_THAT(deleted_ids(), ElementsAre(3));
}

}  // namespace
}  // namespace tiltyard::testing
