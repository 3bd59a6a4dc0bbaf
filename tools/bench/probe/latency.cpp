// The probes that time single calls.
#include <chrono>
#include <utility>

#include "core/base/status.h"
#include "tools/bench/disk.h"
#include "tools/bench/probe/probes.h"
#include "tools/bench/tally.h"

namespace tiltyard::tools {

absl::StatusOr<Figures> probe_opening(const std::string& location) {
  const auto begun = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const Table table, coordinator.open(location));
  const auto fragments = static_cast<double>(table.snapshot().fragment_count());
  return Figures{{"ms", 1000 * in_seconds(std::chrono::steady_clock::now() - begun)},
                 {"fragments", fragments}};
}

absl::StatusOr<Figures> probe_history(const std::string& location, std::uint64_t versions) {
  constexpr std::size_t kCommits = 100;
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const BenchTable bench_table, open_bench_table(coordinator, location));
  const Table& table = bench_table.table;
  const auto workload = commit_workload(bench_table, kCommits);
  RETURN_IF_ERROR(workload->seed());
  while (table.version().number < versions) {
    ConfigEdits edits;
    edits.config.entries["step"] = std::to_string(table.version().number);
    RETURN_IF_ERROR(
        require_commit(table.commit(Transaction::update_config(table.version(), edits))));
  }
  RETURN_IF_ERROR(flush_disk(location));

  Tally tally;
  while (tally.ok() < kCommits) {
    const auto begun = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(Step step, workload->next());
    const Outcome outcome = table.commit(std::move(step.transaction));
    RETURN_IF_ERROR(require_commit(outcome));
    tally.count(outcome, std::chrono::steady_clock::now() - begun);
  }
  ASSIGN_OR_RETURN(const Snapshot stored, table.snapshot_at(table.version().number));
  if (stored.row_count() != 1 + kCommits) return core::corrupt("rows are missing");
  return Figures{{"p50_ms", tally.quantile_ms(0.5).value_or(0)}};
}

}  // namespace tiltyard::tools
