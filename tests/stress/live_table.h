// A real table on local disk, behind the public API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/temporary_folder.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"
#include "tools/sample_table/scan.h"

namespace tiltyard::testing {

using Ids = std::vector<std::int64_t>;
using enum Outcome::Status;

MATCHER_P(Ends, status, "") { return arg.status == status; }

/// Calls `body` with each index below `count`, on a thread for each, and waits for them.
inline void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
}

/// Version 1 has ids 0 to 9 in fragment 0, and 10 to 19 in fragment 1.
class LiveTable : public ::testing::Test {
 protected:
  static constexpr std::int64_t kSeeded = 20;

  LiveTable() { seed(); }

  /// Makes the table, through a coordinator that is gone afterwards.
  void seed() const {
    Coordinator maker = Coordinator::start().value();
    const std::vector<Fragment> fragments = {files_.write(tools::numbered_rows(0, 10)).value(),
                                             files_.write(tools::numbered_rows(10, 10)).value()};
    EXPECT_THAT(open(maker).commit(Transaction::create(tools::row_schema(), fragments)),
                Ends(kCommitted));
  }

  Table open(Coordinator& coordinator, TableOptions options = {}) const {
    options.sync = false;
    return coordinator.open(location_, options).value();
  }

  Fragment file_of(tools::Row row) const { return files_.write({&row, 1}).value(); }
  Transaction append(std::int64_t id, Version read = 1) const {
    return Transaction::append(read, {file_of({.id = id})});
  }

  /// As a new coordinator reads them, sorted.
  std::vector<tools::Row> stored_rows() const {
    Coordinator reader = Coordinator::start().value();
    const Table table = open(reader);
    return tools::scan_rows(table, files_, table.snapshot()).value();
  }
  /// The stored ids that were not seeded, and the seeded ids that are not stored.
  Ids added_ids() const {
    Ids ids;
    for (const tools::Row& row : stored_rows()) {
      if (row.id >= kSeeded) ids.push_back(row.id);
    }
    return ids;
  }
  Ids deleted_ids() const {
    Ids ids(kSeeded);
    std::iota(ids.begin(), ids.end(), 0);
    for (const tools::Row& row : stored_rows()) std::erase(ids, row.id);
    return ids;
  }

  TemporaryFolder folder_;
  std::string location_ = folder_ / "t.lance";
  tools::RowStore files_ = tools::RowStore::open(location_).value();
  Coordinator coordinator_ = Coordinator::start().value();
};

/// Submits them together, and waits for each.
inline std::vector<Outcome> commit_together(const Table& table,
                                            std::vector<Transaction> transactions) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(transactions.size());
  for (auto& future : table.commit_all(std::move(transactions))) outcomes.push_back(future.get());
  return outcomes;
}

}  // namespace tiltyard::testing
