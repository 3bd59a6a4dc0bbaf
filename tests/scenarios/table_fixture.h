// A table on disk with real rows, reached through the public API.
#pragma once

#include <cstdint>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/temporary_folder.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/scan.h"

namespace tiltyard {

MATCHER(IsCommitted, "") { return arg.committed(); }
MATCHER(MustBeRedone, "") { return arg.status == Outcome::Status::kConflict && arg.retryable; }

/// Version 1 has fragments 0 and 1, with the ids 0 to 9 and 10 to 19. The parameter says whether
/// rows have stable ids.
class Scenario : public ::testing::TestWithParam<bool> {
 protected:
  using Row = tools::Row;

  void SetUp() override {
    Transaction create = Transaction::create(
        tools::row_schema(),
        {write(tools::numbered_rows(0, 10)), write(tools::numbered_rows(10, 10))});
    create.intent().stable_row_ids = GetParam();
    ASSERT_THAT(table.commit(create), IsCommitted());
  }

  Fragment write(const std::vector<Row>& rows) const { return files.write(rows).value(); }
  Transaction append(Version read, std::int64_t id) const {
    return Transaction::append(read, {write({{.id = id}})});
  }
  std::vector<Row> rows(const Snapshot& snapshot) const {
    return tools::scan_rows(table, files, snapshot).value();
  }
  std::vector<Outcome> commit_together(std::vector<Transaction> transactions,
                                       const CommitOptions& options = {}) const {
    std::vector<Outcome> outcomes;
    outcomes.reserve(transactions.size());
    for (auto& pending : table.commit_all(std::move(transactions), options)) {
      outcomes.push_back(pending.get());
    }
    return outcomes;
  }

  testing::TemporaryFolder folder;
  Coordinator coordinator = Coordinator::start().value();
  Table table = coordinator.open(folder.path(), {.sync = false}).value();
  tools::RowStore files = tools::RowStore::open(folder.path()).value();
};

}  // namespace tiltyard
