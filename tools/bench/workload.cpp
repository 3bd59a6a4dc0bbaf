#include "tools/bench/workload.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::tools {

absl::Status require_commit(const Outcome& outcome) {
  if (outcome.committed()) return absl::OkStatus();
  return absl::AbortedError(absl::StrFormat("%s: %s", to_string(outcome.status), outcome.message));
}

absl::StatusOr<std::vector<Fragment>> BenchTable::write(std::span<const Row> rows,
                                                        std::size_t rows_each) const {
  std::vector<Fragment> fragments;
  for (std::size_t first = 0; first < rows.size(); first += rows_each) {
    ASSIGN_OR_RETURN(Fragment fragment,
                     files.write(rows.subspan(first, std::min(rows_each, rows.size() - first))));
    fragments.push_back(std::move(fragment));
  }
  return fragments;
}

absl::StatusOr<Outcome> BenchTable::add(std::vector<Fragment> fragments) const {
  const Version version = table.version();
  Outcome outcome =
      table.commit(version.number == 0 ? Transaction::create(row_schema(), std::move(fragments))
                                       : Transaction::append(version, std::move(fragments)));
  RETURN_IF_ERROR(core::about("cannot fill the table", require_commit(outcome)));
  return outcome;
}

}  // namespace tiltyard::tools
