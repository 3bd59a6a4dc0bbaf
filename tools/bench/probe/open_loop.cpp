// The probe of a load that does not wait for its answers.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/status.h"
#include "tools/bench/disk.h"
#include "tools/bench/probe/probes.h"

namespace {

std::atomic<tiltyard::Duration>& next_stall() {
  static std::atomic<tiltyard::Duration> stall;
  return stall;
}

}  // namespace

/// Takes the place of the C library's in this program, so that one sync can be made to stall.
extern "C" int fsync(int fd) {
  std::this_thread::sleep_for(next_stall().exchange({}));
  return static_cast<int>(syscall(SYS_fsync, fd));
}

namespace tiltyard::tools {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kOpenLoopTimeout(100);
constexpr milliseconds kSlot(100);
constexpr int kSlots = 40;
/// The stall begins here, and the rate is measured from here on.
constexpr int kFirstMeasuredSlot = 10;

/// The time from the end of the stall to the end of the first slot at nine tenths of the rate.
double recovery_ms(const std::vector<double>& commits, std::uint64_t rate, Duration stall) {
  const auto after = commits.begin() + kFirstMeasuredSlot + (stall / kSlot);
  const double enough = 0.9 * static_cast<double>(rate) * in_seconds(kSlot);
  const auto full = std::find_if(after, commits.end(), [enough](double n) { return n >= enough; });
  return full == commits.end() ? -1 : static_cast<double>((full - after + 1) * kSlot.count());
}

}  // namespace

absl::StatusOr<Figures> probe_open_loop(const std::string& location, std::uint64_t rate,
                                        Duration stall) {
  if (stall > kSlot * (kSlots - kFirstMeasuredSlot)) return core::invalid("the stall is too long");
  // Callbacks run one at a time. A refusal at the door runs on this thread, and counts nothing.
  std::vector<double> commits(kSlots);
  std::uint64_t committed = 0;
  std::atomic<std::uint64_t> unknown = 0;
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const BenchTable bench_table, open_bench_table(coordinator, location));
  const auto total = static_cast<std::int64_t>(rate * kSlots * kSlot.count() / 1000);
  const auto workload = commit_workload(bench_table, total);
  RETURN_IF_ERROR(workload->seed());
  RETURN_IF_ERROR(flush_disk(location));

  const auto begun = std::chrono::steady_clock::now();
  const auto slot_now = [begun] { return (std::chrono::steady_clock::now() - begun) / kSlot; };
  const auto count = [&](const Outcome& outcome) {
    unknown += outcome.status == Outcome::Status::kUnknown ? 1 : 0;
    if (!outcome.committed()) return;
    ++committed;
    if (const auto slot = slot_now(); slot < kSlots) ++commits[slot];
  };
  Duration stall_to_come = stall;
  std::int64_t sent = 0;
  for (; sent < total && slot_now() < kSlots; ++sent) {
    std::this_thread::sleep_until(begun + (Duration(kSlot) * kSlots * sent / total));
    if (slot_now() >= kFirstMeasuredSlot && stall_to_come > Duration::zero())
      next_stall() = std::exchange(stall_to_come, {});
    ASSIGN_OR_RETURN(Step step, workload->next());
    bench_table.table.commit_async(std::move(step.transaction), {.timeout = kOpenLoopTimeout},
                                   count);
  }
  coordinator.close();

  const std::uint64_t rows = bench_table.table.snapshot().row_count() - 1;
  if (rows < committed || rows > committed + unknown)
    return core::corrupt("%d rows were added by %d commits", rows, committed);
  const double useful = std::reduce(commits.begin() + kFirstMeasuredSlot, commits.end());
  return Figures{{"offered", static_cast<double>(sent) / in_seconds(kSlot * kSlots)},
                 {"useful", useful / in_seconds(kSlot * (kSlots - kFirstMeasuredSlot))},
                 {"recovery_ms", recovery_ms(commits, rate, stall)}};
}

}  // namespace tiltyard::tools
