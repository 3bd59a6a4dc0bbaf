// What `bench` and `demo` share: a new table to load, and the check of what it then holds.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "tools/cli/connection.h"
#include "tools/workloads/workload.h"

namespace tiltyard::tools {

struct Trial {
  /// Refuses a table that exists, and a disk with less than `keep_free_mib` free.
  static absl::StatusOr<Trial> open(const TableArguments& arguments, const TableOptions& options,
                                    std::uint64_t keep_free_mib);

  Connection connection;
  Subject subject;
};

struct ReadBack {
  std::uint64_t version = 0;
  /// By the manifest.
  std::uint64_t row_count = 0;
  /// From the files, sorted, if they were asked for.
  std::vector<Row> rows;
};

/// Closes the trial's coordinator, and has a new one read the table from its store.
absl::StatusOr<ReadBack> read_back(Trial& trial, const TableArguments& arguments, bool with_rows);

/// Names the first difference between two sorted lists.
absl::Status compare_rows(const std::vector<Row>& found, const std::vector<Row>& expected);

/// Makes SIGINT and SIGTERM set a flag, the first time. `check_interrupt` fails once it is set.
void catch_interrupt();
absl::Status check_interrupt();

}  // namespace tiltyard::tools
