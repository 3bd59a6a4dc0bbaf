// Upkeep on real threads, beside writers and readers.
#include <atomic>

#include <gtest/gtest.h>

#include "tests/stress/live_table.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {
namespace {

class UpkeepOnThreads : public LiveTable {
 protected:
  UpkeepOnThreads() {
    ConfigEdits edits;
    edits.config.entries = {{"tiltyard.upkeep", "on"},
                            {"tiltyard.keep_all_for", "0"},
                            {"tiltyard.keep_files_for", "0"},
                            {"tiltyard.keep_history_for", "0"}};
    EXPECT_THAT(table_.commit(Transaction::update_config(1, edits)), Ends(kCommitted));
  }

  Table table_ = open(coordinator_);
};

TEST_F(UpkeepOnThreads, TwoCoordinatorsWriteAndExpireWhileLeasedVersionsAreRead) {
  constexpr int kRounds = 30;
  Coordinator other = Coordinator::start().value();
  const std::array tables = {table_, open(other)};
  std::atomic<int> writing = 2;
  on_threads(5, [&](int index) {
    const Table& table = tables.at(index % 2);
    for (int round = 1; index < 2 && round <= kRounds; ++round) {
      const Transaction upsert =
          Transaction::upsert(tools::as_rows(std::array{tools::Row{index, round}}), {"id"});
      Outcome outcome = table.commit(upsert);
      while (outcome.retryable) outcome = table.commit(upsert);
      EXPECT_THAT(outcome, Ends(kCommitted));
    }
    if (index < 2) --writing;
    while (index >= 2 && writing > 0) {
      if (index < 4) {
        table.upkeep().IgnoreError();  // It may lose to the other each time.
      } else if (const absl::StatusOr<Lease> lease = table.lease(); lease.ok()) {
        EXPECT_EQ(tools::scan_rows(table, files_, lease->snapshot).value().size(), kSeeded);
        EXPECT_THAT(tables[1].release_lease(lease->id), IsOk());
      }
    }
  });
  other.close();
  ASSERT_THAT(table_.upkeep(), IsOk());
  EXPECT_EQ(table_.snapshot().fragment_count(), 1);
  EXPECT_THAT(table_.snapshot_at(2), Fails(absl::StatusCode::kNotFound, ""));
  std::vector<tools::Row> expected = tools::numbered_rows(0, kSeeded);
  expected[0].value = expected[1].value = kRounds;
  EXPECT_EQ(stored_rows(), expected);
}

TEST_F(UpkeepOnThreads, ClosingEndsAPauseAndRefusesLaterRequests) {
  const Lease lease = table_.lease({.pauses_writes_for = LeaseOptions::kMaxPause}).value();
  std::future<Outcome> waiting = table_.commit_async(append(20, lease.snapshot.version()));
  const Outcome holders = table_.commit(append(21, lease.snapshot.version()), {.lease = lease.id});
  EXPECT_THAT(holders, Ends(kCommitted));
  coordinator_.close(std::chrono::hours(1));
  EXPECT_GT(waiting.get().version, holders.version);
  EXPECT_THAT(table_.upkeep(), Fails(absl::StatusCode::kCancelled, "closed"));
  EXPECT_THAT(table_.release_lease(lease.id), Fails(absl::StatusCode::kCancelled, "closed"));
}

TEST_F(UpkeepOnThreads, APauseShutsOutAnotherPauseButNeverItsHolder) {
  Coordinator other = Coordinator::start().value();
  const Table table = open(other, {.max_in_flight = 1});
  const LeaseOptions pausing{.pauses_writes_for = LeaseOptions::kMaxPause};
  const Lease lease = table.lease(pausing).value();
  EXPECT_THAT(table.lease(pausing), Fails(absl::StatusCode::kUnavailable, "another lease"));
  std::future<Outcome> waiting = table.commit_async(append(20, lease.snapshot.version()));
  EXPECT_THAT(table.commit(append(21, lease.snapshot.version()), {.lease = lease.id}),
              Ends(kCommitted));
  ASSERT_THAT(table.release_lease(lease.id), IsOk());
  EXPECT_THAT(waiting.get(), Ends(kCommitted));
  EXPECT_THAT(table.lease(pausing), IsOk());
}

TEST_F(UpkeepOnThreads, ALeaseThatMakesNoSenseIsRefused) {
  using absl::StatusCode;
  EXPECT_THAT(table_.lease({.version = 1000}), Fails(StatusCode::kNotFound, "no version 1000"));
  EXPECT_THAT(table_.lease({.duration = Duration::max()}),
              Fails(StatusCode::kInvalidArgument, "24 hours"));
  EXPECT_THAT(table_.lease({.pauses_writes_for = Duration::max()}),
              Fails(StatusCode::kInvalidArgument, "10 minutes"));
  EXPECT_THAT(table_.release_lease("../identity"),
              Fails(StatusCode::kInvalidArgument, "not the id"));
}

}  // namespace
}  // namespace tiltyard::testing
