#include <future>
#include <span>
#include <vector>

#include "tests/api/log/logged_table.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;
using ExactlyOnce = LoggedTable;

/// Exactly one of them committed, and the others repeat its receipt as duplicates.
void expect_one_commit(std::vector<std::future<Outcome>> pending) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(pending.size());
  for (auto& outcome : pending) outcomes.push_back(outcome.get());
  std::ranges::sort(outcomes, {}, &Outcome::duplicate);
  EXPECT_FALSE(outcomes.front().duplicate);
  for (const Outcome& repeat : std::span(outcomes).subspan(1)) {
    EXPECT_THAT(repeat, RepeatsReceipt(outcomes.front()));
  }
}

TEST_F(ExactlyOnce, InOneGroup) {
  expect_one_commit(table().commit_all(std::vector(3, append())));
  EXPECT_EQ(row_count(), 5);
}

// These arrive at any point in the life of the first. tests/stress/faults_test.cpp forces one to
// meet its put.
TEST_F(ExactlyOnce, WhenItIsRepeatedWithoutWaiting) {
  const Transaction transaction = append();
  std::vector<std::future<Outcome>> pending(50);
  for (auto& outcome : pending) outcome = table().commit_async(transaction);
  expect_one_commit(std::move(pending));
  EXPECT_EQ(row_count(), 5);
}

TEST_F(ExactlyOnce, WhenCoordinatorsRaceWithOneUuid) {
  const Process second(path_);
  const Process third(path_);
  for (int round = 0; round < 20; ++round) {
    const Transaction transaction = append();
    std::vector<std::future<Outcome>> pending;
    pending.reserve(3);
    for (const Table& one : {table(), second.table, third.table}) {
      pending.push_back(one.commit_async(transaction));
    }
    expect_one_commit(std::move(pending));
  }
  EXPECT_EQ(row_count(), 24);
}

TEST_F(ExactlyOnce, ThroughACoordinatorThatSleptThroughCommitAndCleanup) {
  Process sleeper(path_);
  const Transaction transaction = append();
  const Outcome first = commit(transaction);
  commit(append());
  stop();
  clean_up();
  EXPECT_THAT(sleeper.table.commit(transaction), RepeatsReceipt(first));
  EXPECT_EQ(row_count(), 6);
  // A manifest that it put under a freed name is removed in the background. Closing waits for that.
  sleeper.coordinator.close();
  EXPECT_EQ(files_in("_versions", ".manifest").size(), 1);
}

TEST_F(ExactlyOnce, AfterACrashBeforeArchiving) {
  const Transaction transaction = append();
  Outcome first;
  crash_after([&] { first = commit(transaction); });
  commit_as_lance();
  EXPECT_THAT(table().commit(transaction), RepeatsReceipt(first));
}

TEST_F(ExactlyOnce, AfterLanceRestoredAnEarlierVersion) {
  const Transaction transaction = append();
  Outcome first;
  crash_after([&] { first = commit(transaction); });
  commit_as_lance(/*restored=*/1);
  EXPECT_THAT(table().commit(transaction), RepeatsReceipt(first));
  EXPECT_EQ(commit(append()).offset, 2);
  EXPECT_EQ(row_count(), 5);
}

TEST_F(ExactlyOnce, AThousandVersionsLaterWithItsFileCompactedAway) {
  const Fragment rows = new_rows();
  Transaction request = Transaction::append(1, {rows}).set_uuid(uuid_for_key("k"));
  const Outcome first = commit(request);
  stop();
  for (int i = 0; i < 1000; ++i) commit(Transaction::append(table().version(), {}));
  const Snapshot before = table().snapshot();
  commit(Transaction::rewrite(before.version(), {{before.fragments(), {new_rows(5)}}}));
  stop();
  clean_up();
  std::filesystem::remove(at("data/" + rows.files(0).path()));

  EXPECT_THAT(table().commit(request), RepeatsReceipt(first));
  EXPECT_THAT(table().commit(request.set_read_version(table().version())), RepeatsReceipt(first));
  EXPECT_THAT(table().commit(append().set_uuid(uuid_for_key("k"))),
              IsRefused(Outcome::Status::kInvalid, "version 2, offset 1, with other content"));
  EXPECT_EQ(row_count(), 5);
  EXPECT_EQ(table().find(uuid_for_key("k")).value()->offset, first.offset);
}

TEST_F(ExactlyOnce, OtherContentIsInvalidInOneGroupToo) {
  const Transaction first = Transaction::delete_rows(1, {{0, 0}});
  auto outcomes =
      table().commit_all({first, Transaction::delete_rows(1, {{0, 1}}).set_uuid(first.uuid())});
  EXPECT_TRUE(outcomes[0].get().committed());
  EXPECT_THAT(outcomes[1].get(), IsRefused(Outcome::Status::kInvalid, "other content"));
  EXPECT_EQ(row_count(), 3);
}

TEST_F(ExactlyOnce, AKeyGetsItsFirstReceiptWhateverTheContent) {
  const Outcome first = commit(append().set_key("job"));
  EXPECT_EQ(first.uuid, uuid_for_key("job"));
  EXPECT_THAT(table().commit(append().set_key("job")), RepeatsReceipt(first));
  stop();
  EXPECT_THAT(table().commit_atomic({append().set_key("job"), append()}), RepeatsReceipt(first));
  EXPECT_THAT(table().commit(append().set_key("job").set_uuid(first.uuid)),
              IsRefused(Outcome::Status::kInvalid, "other content"));
  expect_one_commit(table().commit_all({append().set_key("next"), append().set_key("next")}));
  EXPECT_EQ(row_count(), 6);
}

TEST_F(ExactlyOnce, OnlyCommittingUsesUpAUuid) {
  const Transaction refused = Transaction::delete_rows(1, {{7, 0}});
  EXPECT_EQ(table().commit(refused).status, Outcome::Status::kInvalid);
  EXPECT_FALSE(table().find(refused.uuid()).value().has_value());
  EXPECT_FALSE(commit(append().set_uuid(refused.uuid())).duplicate);
}

TEST_F(ExactlyOnce, AReservationAndAnAtomicCommitRepeatTheirReceipts) {
  const Transaction reservation = Transaction::reserve_fragments(1, 3);
  const Outcome reserved = commit(reservation);
  const std::vector<Transaction> together = {append(), Transaction::delete_rows(1, {{0, 0}})};
  const Outcome first = table().commit_atomic(together);
  stop();
  EXPECT_EQ(table().commit(reservation).reserved, reserved.reserved);
  EXPECT_THAT(table().commit_atomic(together), RepeatsReceipt(first));
  EXPECT_EQ(table().commit(together.front()).status, Outcome::Status::kInvalid);
}

TEST_F(ExactlyOnce, AUuidInAGapIsUnknownAndItsOffsetIsNotIssuedAgain) {
  const Transaction lost = append();
  crash_after([&] { commit(lost); });
  commit_as_lance();
  clean_up();

  const Outcome again = table().commit(lost);
  EXPECT_THAT(again, IsRefused(Outcome::Status::kUnknown, "may have committed"));
  EXPECT_FALSE(again.retryable);
  EXPECT_THAT(table().find(lost.uuid()), Fails(absl::StatusCode::kUnknown, "gap"));
  const Outcome next = commit(append());
  EXPECT_EQ(next.offset, 2);
  stop();
  EXPECT_EQ(table().commit(lost).status, Outcome::Status::kUnknown);
  EXPECT_EQ(table().find(next.uuid).value()->version, 4);
  EXPECT_THAT(events_from(0), ElementsAre("0@v1", "gap 1-1", "others 3-3", "2@v4"));
}

using Cleanup = LoggedTable;

TEST_F(Cleanup, ChangesAreRebasedOverVersionsThatItRemoved) {
  commit(Transaction::update_rows(1, {{0, 0}}, {new_rows()}));
  commit(Transaction::delete_rows(2, {{0, 1}}));
  commit(append());
  stop();
  // Cleanup leaves such a hole when a tag keeps version 1.
  std::filesystem::remove(manifest(2));
  std::filesystem::remove(manifest(3));

  const Outcome loser = table().commit(Transaction::delete_rows(1, {{0, 0}}));
  EXPECT_EQ(loser.status, Outcome::Status::kConflict);
  EXPECT_EQ(loser.conflict.version, 2);
  commit(Transaction::delete_rows(1, {{0, 2}}));
  EXPECT_THAT(table().deleted_rows(table().snapshot(), 0).value(), ElementsAre(0, 1, 2));
}

TEST_F(Cleanup, AMissingVersionWithoutAFrameIsTooOldToCross) {
  commit_as_lance();
  commit(append());
  stop();
  std::filesystem::remove(manifest(2));
  const Outcome outcome = table().commit(Transaction::delete_rows(1, {{0, 0}}));
  EXPECT_THAT(outcome, IsRefused(Outcome::Status::kConflict, "too old"));
  EXPECT_TRUE(outcome.retryable);
}

TEST_F(Cleanup, SegmentsStayFewWhenEveryCommitComesFromANewCoordinator) {
  const Transaction transaction = append();
  const Outcome first = commit(transaction);
  for (int i = 0; i < 70; ++i) {
    stop();
    clean_up();
    commit(Transaction::append(table().version(), {}));
  }
  stop();
  EXPECT_LE(segments().size(), 8);
  EXPECT_EQ(events_from(0).size(), 72);
  EXPECT_THAT(table().commit(transaction), RepeatsReceipt(first));
}

}  // namespace
}  // namespace tiltyard::testing
