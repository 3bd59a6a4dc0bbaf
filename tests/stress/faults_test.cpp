// The actors on real threads, over a store that fails, stalls and loses replies.
#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <memory>

#include "tests/stress/faulty_pipeline.h"
#include "tests/stress/receipts.h"

namespace tiltyard::testing {
namespace {

class Faults : public FaultyTable {
 protected:
  static constexpr FaultRates kRates{.stall = 0.2,
                                     .error = 0.03,
                                     .lost_reply = 0.03,
                                     .late = 0.1,
                                     .longest_stall = std::chrono::milliseconds(2)};

  /// The next manifest's put waits until the store is released. The future says when it does.
  static std::future<void> hold_next_put(ScriptedStore& store) {
    return strike_next_put(store, {.held = true});
  }

  Receipts receipts_;
};

TEST_F(Faults, EveryOutcomeIsTrue) {
  const std::array pipelines = {start(1), start(2)};
  for (const auto& pipeline : pipelines) {
    pipeline->faults().set_rates(kRates);
    // Which calls the rates strike depends on the order of threads. This fault is certain.
    strike_next_put(pipeline->store(), {.error = absl::UnavailableError("the reply is lost"),
                                        .effect = ScriptedFault::Effect::kBeforeTheAnswer});
  }
  on_threads(16, [&](int thread) {
    for (std::int64_t id = kSeeded + thread; id < 340; id += 16) {
      receipts_.note(id, pipelines[thread % 2]->submit(append(id)).get());
    }
  });
  for (const auto& pipeline : pipelines) {
    pipeline->close(Coordinator::kDefaultGrace);
    EXPECT_GT(pipeline->faults().count(), 0);
  }
  EXPECT_GT(receipts_.count(kCommitted), 0);
  receipts_.expect_true_of(added_ids());
  EXPECT_THAT(open(coordinator_).verify().value().problems, ::testing::IsEmpty());
}

TEST_F(Faults, ChangesThatAreSubmittedAgainApplyOnce) {
  constexpr int kRounds = 8;
  const std::array pipelines = {start(3), start(4)};
  for (const auto& pipeline : pipelines) pipeline->faults().set_rates(kRates);
  on_threads(kSeeded, [&](int id) {
    const RowAddress address{static_cast<std::uint32_t>(id / 10),
                             static_cast<std::uint32_t>(id % 10)};
    const Transaction change = id % 2 == 0
                                   ? Transaction::delete_rows(1, {address})
                                   : Transaction::update_rows(1, {address}, {file_of({id, 1})});
    for (int round = 0; round < kRounds; ++round) {
      FaultyPipeline& pipeline = *pipelines[(id + round) % 2];
      const std::int64_t added = (kSeeded * (round + 1)) + id;
      receipts_.note(added, pipeline.insist(append(added)));
      if (round >= kRounds - 2) {
        EXPECT_THAT(pipeline.insist(change), Ends(kCommitted));
      }
    }
  });
  for (const auto& pipeline : pipelines) pipeline->close(Coordinator::kDefaultGrace);
  EXPECT_EQ(receipts_.count(kCommitted), kSeeded * kRounds);
  receipts_.expect_true_of(added_ids());
  const std::vector<tools::Row> rows = stored_rows();
  ASSERT_EQ(rows.size(), (kSeeded / 2) + (kSeeded * kRounds));
  for (int i = 0; i < kSeeded / 2; ++i) EXPECT_EQ(rows[i], (tools::Row{(2 * i) + 1, 1}));
}

TEST_F(Faults, ADeadlineAfterThePutWasSentIsUnknownAndThenSettles) {
  const auto pipeline = start(5);
  const std::future<void> held = hold_next_put(pipeline->store());
  const Transaction transaction = append(20);
  std::future<Outcome> first = pipeline->submit(transaction, {.timeout = kNotDuringTheTest});
  held.wait();
  clock_.skip(kNotDuringTheTest);
  // A repeat that expires unsent is in doubt too. Told `failed`, its caller might remove the data
  // file, which the first submission's manifest names.
  EXPECT_THAT(pipeline->submit(transaction, {.timeout = Duration::zero()}).get(), Ends(kUnknown));
  const Outcome outcome = first.get();
  EXPECT_THAT(outcome, Ends(kUnknown));
  EXPECT_TRUE(outcome.retryable);
  pipeline->store().release();
  EXPECT_THAT(pipeline->submit(transaction).get(), Ends(kCommitted));
  EXPECT_THAT(added_ids(), ::testing::ElementsAre(20));
}

TEST_F(Faults, ARepeatThatArrivesDuringThePutSharesItsReceipt) {
  const auto pipeline = start(7);
  const std::future<void> held = hold_next_put(pipeline->store());
  const Transaction transaction = append(20);
  std::future<Outcome> first = pipeline->submit(transaction);
  held.wait();
  std::future<Outcome> second = pipeline->submit(transaction);
  pipeline->store().release();
  const Outcome receipt = first.get();
  const Outcome repeat = second.get();
  EXPECT_TRUE(receipt.committed() && !receipt.duplicate) << receipt;
  EXPECT_TRUE(repeat.committed() && repeat.duplicate) << repeat;
  EXPECT_EQ(repeat.offset, receipt.offset);
  EXPECT_THAT(added_ids(), ::testing::ElementsAre(20));
}

TEST_F(Faults, ClosingOverAStuckPutLeavesOnlyItsMembersUnknown) {
  const auto pipeline = start(6);
  const std::future<void> held = hold_next_put(pipeline->store());
  std::future<Outcome> sent = pipeline->submit(append(20));
  held.wait();
  std::future<Outcome> queued = pipeline->submit(append(21));
  pipeline->close(std::chrono::milliseconds(10));
  EXPECT_THAT(sent.get(), Ends(kUnknown));
  EXPECT_THAT(queued.get(), Ends(kFailed));
  pipeline->store().release();
  EXPECT_THAT(added_ids(), ::testing::Not(::testing::Contains(21)));
}

TEST_F(Faults, APipelineThatIsDestroyedInFlightAnswersEverything) {
  std::int64_t id = kSeeded;
  for (int round = 0; round < 8; ++round) {
    auto pipeline = start(round);
    // One round has no faults, so that something is certain to commit.
    if (round > 0) pipeline->faults().set_rates(kRates);
    std::map<std::int64_t, std::future<Outcome>> pending;
    for (int i = 0; i < 16; ++i, ++id) pending[id] = pipeline->submit(append(id));
    pending[id - 16 + round].wait();
    pipeline.reset();
    for (auto& [row, outcome] : pending) receipts_.note(row, outcome.get());
  }
  EXPECT_GT(receipts_.count(kCommitted), 0);
  receipts_.expect_true_of(added_ids());
}

}  // namespace
}  // namespace tiltyard::testing
