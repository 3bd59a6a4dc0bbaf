// `testing::FaultInjector`: the public API on real threads and a real disk, under faults.
#include <array>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/temporary_folder.h"
#include "tiltyard/testing.h"

namespace tiltyard::testing {
namespace {

Transaction insert_id(std::int64_t id) {
  return Transaction::insert(RowsBuilder({{"id", "int64"}}).add({id}).finish().value());
}

TEST(FaultInjector, WhatIsSubmittedAgainIsStoredOnce) {
  constexpr int kThreads = 4;
  constexpr int kRowsEach = 10;
  const TemporaryFolder folder;
  FaultInjector injector(1);
  std::array coordinators = {injector.start().value(), injector.start().value()};
  const std::array tables = {coordinators[0].open(folder.path(), {.sync = false}).value(),
                             coordinators[1].open(folder.path(), {.sync = false}).value()};
  ASSERT_TRUE(tables[0].commit(insert_id(-1)).committed());
  injector.faults().strike_next(Target::kManifestPut, Fault::kLostReply);
  injector.faults().set_rates({.stall = 0.1,
                               .refusal = 0.02,
                               .error = 0.02,
                               .lost_reply = 0.02,
                               .late = 0.02,
                               .corruption = 0.02,
                               .longest_stall = std::chrono::milliseconds(2)});
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&table = tables.at(thread % 2), thread] {
      for (int id = thread * kRowsEach; id < (thread + 1) * kRowsEach; ++id) {
        const Transaction transaction = insert_id(id);
        Outcome outcome = table.commit(transaction);
        for (int tries = 0; tries < 200 && outcome.retryable; ++tries)
          outcome = table.commit(transaction);
        EXPECT_TRUE(outcome.committed()) << outcome;
      }
    });
  }
  threads.clear();
  for (Coordinator& coordinator : coordinators) coordinator.close();

  EXPECT_GT(injector.faults().count(), 0);
  const auto rows = FaultInjector::rows(folder.path());
  std::vector<std::int64_t> found;
  for (const auto& row : rows.value()) found.push_back(row.at("id").as<std::int64_t>());
  std::vector<std::int64_t> wanted((kThreads * kRowsEach) + 1);
  std::iota(wanted.begin(), wanted.end(), -1);
  EXPECT_THAT(found, ::testing::UnorderedElementsAreArray(wanted));
}

}  // namespace
}  // namespace tiltyard::testing
