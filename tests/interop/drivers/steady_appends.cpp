// Usage: interop_steady_appends TABLE WRITERS
// Keeps a table of `id` and `value` busy until standard input ends. Each writer appends one row at
// a time, with ids from 0, and prints `[id, version]` for it. The `AWS_*` variables apply.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard::tools {
namespace {

void end_if_error(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::_Exit(1);
}

absl::Status append_row(const Table& table, const RowStore& files, std::int64_t id) {
  ASSIGN_OR_RETURN(Fragment fragment, files.write(numbered_rows(id, 1)));
  const Outcome outcome = table.commit(Transaction::append(table.version(), {std::move(fragment)}));
  if (!outcome.committed()) return absl::InternalError(outcome.message);
  std::cout << absl::StrFormat("[%d, %d]\n", id, outcome.version) << std::flush;
  return absl::OkStatus();
}

absl::Status keep_busy(const std::string& location, std::size_t count) {
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const Table table, coordinator.open(location));
  ASSIGN_OR_RETURN(const RowStore files, RowStore::open(location));
  std::atomic<std::int64_t> next_id = 0;
  std::vector<std::jthread> writers(count);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) end_if_error(append_row(table, files, next_id++));
    });
  }
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  for (std::jthread& writer : writers) writer.request_stop();
  return absl::OkStatus();
}

}  // namespace
}  // namespace tiltyard::tools

int main(int count, char** arguments) {
  if (count != 3) return 2;
  tiltyard::tools::end_if_error(tiltyard::tools::keep_busy(arguments[1], std::stoul(arguments[2])));
}
