#include <future>
#include <thread>

#include "tests/api/log/logged_table.h"

namespace tiltyard::testing {
namespace {

using ClosingATable = LoggedTable;

TEST_F(ClosingATable, DrainsAndArchivesItAndLetsItBeOpenedAfresh) {
  const Transaction transaction = append();
  stop();
  Process process(path_);
  auto pending = process.table.commit_async(transaction);
  process.coordinator.close_table(process.table);
  const Outcome receipt = pending.get();
  EXPECT_TRUE(receipt.committed()) << receipt;
  EXPECT_THAT(segments(), ::testing::SizeIs(2));
  EXPECT_EQ(process.table.commit(transaction).status, Outcome::Status::kFailed);

  // Other options would be refused if it were still open.
  const Table again = process.coordinator.open(path_, {.sync = false, .max_in_flight = 7}).value();
  process.coordinator.close_table(process.table);
  EXPECT_THAT(again.commit(transaction), RepeatsReceipt(receipt));
}

TEST_F(ClosingATable, DoesNotWaitForTheThreadThatOpenedIt) {
  Process process(path_);
  std::jthread([&process] { process.coordinator.close(); }).join();
  EXPECT_EQ(process.table.commit(append()).status, Outcome::Status::kFailed);
}

}  // namespace
}  // namespace tiltyard::testing
