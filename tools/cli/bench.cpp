// `tiltyard bench`
#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "tools/cli/bench_report.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/cli/trial.h"
#include "tools/workloads/disk.h"
#include "tools/workloads/filler_files.h"
#include "tools/workloads/process.h"

namespace tiltyard::tools {
namespace {

Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

std::uint64_t bench_width(const BenchCommand& command) {
  return command.in_flight.value_or(command.writers);
}

/// More than `commit` is likely to use. Should they run out, later calls write their own.
std::uint64_t files_to_stage(const BenchCommand& command, const Subject& subject) {
  if (command.workload != "commit") return 0;
  if (command.staged) return *command.staged;
  const auto width = static_cast<double>(bench_width(command));
  if (!is_local(subject.location)) {
    return std::llround(width + (command.seconds * std::min(200 + (30 * width), 5'000.0)));
  }
  // A version holds at most `width` commits and repeats every fragment, at about 100 bytes each.
  // So n commits write at least 50 n^2 / width bytes, and no disk takes those faster than this.
  constexpr double kBytesPerSecond = 2e9;
  constexpr double kCommitsPerSecond = 100'000;
  const double by_disk = std::sqrt(width * command.seconds * kBytesPerSecond / 50);
  return std::llround(width + std::min(by_disk, command.seconds * kCommitsPerSecond));
}

std::unique_ptr<Workload> named_workload(const std::string& name, const Subject& subject,
                                         std::uint64_t staged) {
  if (name == "append") return append_workload(subject);
  if (name == "commit") return commit_workload(subject, staged);
  if (name == "delete") return delete_workload(subject);
  if (name == "update") return update_workload(subject);
  return mixed_workload(subject, kSeedRows);
}

void measure_load(const BenchCommand& command, const Subject& subject, Workload& workload,
                  BenchReport& report) {
  const auto watch = [&](Duration /*elapsed*/) {
    RETURN_IF_ERROR(check_interrupt());
    return check_room(subject.location, command.keep_free_mib);
  };
  report.before = subject.table.statistics();
  report.load = run_load(subject.table, workload,
                         {.width = bench_width(command),
                          .asynchronous = command.in_flight.has_value(),
                          .window = from_seconds(command.seconds),
                          .watch = watch});
  report.after = subject.table.statistics();
  report.peak_rss_mib = peak_resident_mib();
  report.rows_refilled = workload.rows_refilled();
}

absl::Status write_model_file(const std::string& path, const std::vector<Row>& rows) {
  std::ofstream file(path);
  for (const Row& row : rows) file << row.id << ',' << row.value << '\n';
  return file.flush() ? absl::OkStatus() : absl::UnavailableError("cannot write " + path);
}

absl::Status check_table(const BenchCommand& command, Trial& trial, const Workload& workload,
                         const ReadBack& seeded, BenchReport& report) {
  std::optional<std::vector<Row>> model = workload.model();
  ASSIGN_OR_RETURN(const ReadBack found, read_back(trial, command.table, model.has_value()));
  report.versions_added = found.version - seeded.version;
  report.rows_added =
      static_cast<std::int64_t>(found.row_count - seeded.row_count - report.rows_refilled);
  report.rows_updated = std::ranges::count_if(found.rows, [](Row row) { return row.value > 0; });
  if (!model) {
    if (std::cmp_equal(report.rows_added, report.load.calls.ok())) return absl::OkStatus();
    return core::corrupt("%d commits added %d rows", report.load.calls.ok(), report.rows_added);
  }
  model->insert(model->begin(), command.fragments, kFillerRow);
  if (command.model_file) {
    RETURN_IF_ERROR(write_model_file(*command.model_file, *model));
  }
  return compare_rows(found.rows, *model);
}

}  // namespace

absl::StatusOr<Exit> run(const BenchCommand& command) {
  TableOptions options{.sync = command.sync == "on",
                       .publish_interval = from_seconds(command.publish_interval_ms / 1000)};
  // One more for the compactor, or a refill.
  options.max_in_flight = std::max(options.max_in_flight, bench_width(command) + 1);
  ASSIGN_OR_RETURN(Trial trial, Trial::open(command.table, options, command.keep_free_mib));
  const Subject& subject = trial.subject;

  BenchReport report{.staged_files = files_to_stage(command, subject)};
  // A name takes about 100 bytes in its folder, and again in each manifest that the padding writes.
  const std::uint64_t set_up_mib = (report.staged_files + (10 * command.fragments)) / 10'000;
  RETURN_IF_ERROR(check_room(subject.location, command.keep_free_mib + set_up_mib));
  const auto workload = named_workload(command.workload, subject, report.staged_files);
  RETURN_IF_ERROR(workload->seed());
  RETURN_IF_ERROR(pad_table(subject, command.fragments));
  RETURN_IF_ERROR(flush_disk(subject.location));
  const ReadBack seeded{.version = subject.table.version().number,
                        .row_count = subject.table.snapshot().row_count()};

  catch_interrupt();
  measure_load(command, subject, *workload, report);
  report.check = check_table(command, trial, *workload, seeded, report);
  command.json ? report.print_as_json(command) : report.print_as_text(command);

  if (report.staged_files > 0 && report.load.calls.ok() > report.staged_files) {
    complain("warning: the staged files ran out, so later calls wrote their own; raise --staged");
  }
  RETURN_IF_ERROR(core::about("stopped early", report.load.stopped));
  RETURN_IF_ERROR(report.check);
  const bool refused = report.load.calls.failed + report.load.compactions.failed > 0;
  return refused ? Exit::kRefused : Exit::kSuccess;
}

}  // namespace tiltyard::tools
