// Closing, callbacks, deadlines and overload, with real threads.
#include <atomic>
#include <chrono>
#include <future>
#include <latch>
#include <optional>
#include <stdexcept>
#include <string>

#include "tests/stress/live_table.h"
#include "tests/stress/receipts.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Lifetime : public LiveTable {
 protected:
  /// A table that has just published row 20, and publishes nothing more during a test.
  Table stalled(TableOptions options = {}) {
    options.publish_interval = std::chrono::hours(1);
    Table table = open(coordinator_, options);
    receipts_.note(20, table.commit(append(20)));
    return table;
  }

  /// Threads use a table in every way while `close` ends its coordinator, and once more afterwards.
  void use_while(const std::function<void()>& close) {
    constexpr int kUsers = 8;
    const Table table = open(coordinator_);
    std::atomic<std::int64_t> next_id = kSeeded;
    std::atomic<bool> closed = false;
    std::latch busy(kUsers);
    on_threads(kUsers + 1, [&](int index) {
      if (index == kUsers) {
        busy.wait();
        close();
        closed = true;
        return;
      }
      for (int round = 0; !closed; ++round) {
        use_once(Table(table), next_id.fetch_add(2), index);
        if (round == 1) busy.count_down();
      }
      EXPECT_THAT(table.commit(Transaction::delete_rows(1, {{0, 0}})), Ends(kFailed));
    });
    EXPECT_EQ(receipts_.size(), next_id - kSeeded);
    EXPECT_GE(receipts_.count(kCommitted), kUsers);
    receipts_.expect_true_of(added_ids());
  }

  void use_once(const Table& table, std::int64_t id, int style) {
    table.commit_async(append(id), {}, receipts_.noting(id));
    Transaction next = append(id + 1, table.version());
    const Outcome outcome = style % 2 == 0 ? table.commit(next) : table.commit_async(next).get();
    receipts_.note(id + 1, outcome);
    EXPECT_GE(table.snapshot().version().number, outcome.version);
    // These may fail once it closes, but must return.
    if (style == 0) table.refresh().IgnoreError();
    if (style == 1) table.snapshot_at(1).IgnoreError();
    if (style == 2) table.find(outcome.uuid).IgnoreError();
    if (style == 3) table.feed().next().IgnoreError();
    if (style == 4) table.statistics();
  }

  void TearDown() override { coordinator_.close(Duration::zero()); }

  Receipts receipts_;
};

TEST_F(Lifetime, HandlesAreUsedWhileTheCoordinatorDrains) {
  use_while([&] { coordinator_.close(); });
  EXPECT_EQ(receipts_.count(kUnknown), 0);
}

TEST_F(Lifetime, HandlesAreUsedWhileItClosesWithoutGrace) {
  use_while([&] { coordinator_.close(Duration::zero()); });
}

TEST_F(Lifetime, HandlesAreUsedWhileItIsDestroyed) {
  use_while([&] { coordinator_ = Coordinator::start().value(); });
}

TEST_F(Lifetime, ManyThreadsOpenAndCloseAtOnce) {
  on_threads(8, [&](int index) {
    const absl::StatusOr<Table> table = coordinator_.open(location_, {.sync = false});
    if (table.ok()) table->commit_async(append(20 + index), {}, receipts_.noting(20 + index));
    if (index % 2 == 0) coordinator_.close();
  });
  EXPECT_FALSE(coordinator_.open(location_, {.sync = false}).ok());
  EXPECT_GT(receipts_.count(kCommitted), 0);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, ClosingDrainsWorkWhoseHandleIsGone) {
  for (int id = 20; id < 120; ++id) {
    open(coordinator_).commit_async(append(id), {}, receipts_.noting(id));
  }
  coordinator_.close();
  EXPECT_EQ(receipts_.count(kCommitted), 100);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, ACallbackMayCommitAndWait) {
  const Table table = open(coordinator_);
  std::latch done(4);
  on_threads(4, [&](int index) {
    const int id = 20 + (4 * index);
    table.commit_async(append(id), {}, [&, id](const Outcome& outcome) {
      receipts_.note(id, outcome);
      receipts_.note(id + 1, table.commit(append(id + 1)));
      receipts_.note(id + 2, table.commit_async(append(id + 2)).get());
      table.commit_async(append(id + 3), {}, receipts_.noting(id + 3));
      done.count_down();
    });
  });
  done.wait();
  coordinator_.close();
  EXPECT_EQ(receipts_.count(kCommitted), 16);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, WhatACallbackThrowsGoesToTheLogSink) {
  std::string logged;
  coordinator_ = Coordinator::start({.log_sink = [&](Severity /*severity*/, std::string_view text) {
                   logged += text;
                   throw std::runtime_error("so does the sink");
                 }}).value();
  const Table table = open(coordinator_);
  table.commit_async(append(20), {}, [](const Outcome&) { throw std::runtime_error("butter"); });
  table.commit_async(append(21), {}, [](const Outcome&) { throw 7; });
  table.commit_async(append(22), {}, receipts_.noting(22));
  coordinator_.close();
  EXPECT_THAT(logged, HasSubstr("butter"));
  EXPECT_EQ(receipts_.count(kCommitted), 1);
  EXPECT_THAT(added_ids(), ElementsAre(20, 21, 22));
}

TEST_F(Lifetime, ACallbackMayCloseOrDestroyItsCoordinator) {
  for (const int first : {20, 40}) {
    std::optional<Coordinator> own = Coordinator::start().value();
    const Table table = open(*own);
    std::latch submitted(1);
    auto answered = std::make_shared<std::latch>(20);
    for (int id = first; id < first + 20; ++id) {
      table.commit_async(append(id), {}, [&, id, answered](const Outcome& outcome) {
        submitted.wait();
        if (id == 20) own->close();
        if (id == 40) own.reset();
        receipts_.note(id, outcome);
        answered->count_down();
      });
    }
    submitted.count_down();
    answered->wait();
    EXPECT_THAT(table.commit(append(99)), Ends(kFailed));
  }
  EXPECT_EQ(receipts_.count(kCommitted), 40);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, ASubmissionThatTimesOutUnsentIsNeverApplied) {
  const Table table = stalled();
  EXPECT_THAT(table.commit(append(21), {.timeout = std::chrono::milliseconds(10)}), Ends(kFailed));
  coordinator_.close();
  EXPECT_THAT(added_ids(), ElementsAre(20));
}

TEST_F(Lifetime, DeadlinesThatFallAnywhereTellTheTruth) {
  const Table table = open(coordinator_);
  on_threads(8, [&](int index) {
    // From too short for any commit, to enough for all.
    std::int64_t id = kSeeded + index;
    receipts_.note(id, table.commit(append(id), {.timeout = Duration::zero()}));
    id += 8;
    for (Duration timeout(1000 + (100 * index)); timeout < std::chrono::minutes(1); timeout *= 2) {
      receipts_.note(id, table.commit(append(id), {.timeout = timeout}));
      id += 8;
    }
  });
  coordinator_.close();
  EXPECT_GT(receipts_.count(kFailed), 0);
  EXPECT_GT(receipts_.count(kCommitted), 0);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, OverloadIsRefusedOnArrival) {
  const Table table = stalled({.max_in_flight = 10});
  on_threads(30, [&](int i) { table.commit_async(append(21 + i), {}, receipts_.noting(21 + i)); });
  EXPECT_EQ(receipts_.count(kFailed), 20);
  EXPECT_EQ(table.statistics().in_flight, 10);
  coordinator_.close(Duration::zero());
  EXPECT_EQ(receipts_.size(), 31);
  receipts_.expect_true_of(added_ids());
}

TEST_F(Lifetime, RoomComesBackAfterOverload) {
  const Table table = open(coordinator_, {.max_in_flight = 2});
  // The threads below might never overload it. Three submissions at once are sure to.
  ASSERT_THAT(commit_together(table, {Transaction::append(1, {}), Transaction::append(1, {}),
                                      Transaction::append(1, {})}),
              ElementsAre(Ends(kCommitted), Ends(kCommitted), Ends(kFailed)));
  on_threads(8, [&](int index) {
    const Transaction transaction = append(20 + index);
    Outcome outcome = table.commit(transaction);
    for (; outcome.status == kFailed && outcome.retryable; outcome = table.commit(transaction)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    receipts_.note(20 + index, outcome);
  });
  EXPECT_EQ(receipts_.count(kCommitted), 8);
  EXPECT_EQ(table.statistics().in_flight, 0);
  receipts_.expect_true_of(added_ids());
}

}  // namespace
}  // namespace tiltyard::testing
