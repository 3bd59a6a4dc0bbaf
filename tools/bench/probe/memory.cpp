// The probe of memory.
#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "tools/bench/disk.h"
#include "tools/bench/load.h"
#include "tools/bench/probe/probes.h"
#include "tools/bench/process.h"

namespace tiltyard::tools {
namespace {

constexpr std::size_t kChurnWriters = 64;
constexpr std::uint64_t kManifestsKept = 16;

/// Each step replaces a one-row fragment with a new one.
class Churn final : public Workload {
 public:
  explicit Churn(BenchTable bench_table) : bench_table_(std::move(bench_table)) {}

  absl::Status seed() override {
    ASSIGN_OR_RETURN(auto fragments, bench_table_.write(std::vector(kChurnWriters, kFillerRow), 1));
    ASSIGN_OR_RETURN(Outcome outcome, bench_table_.add(std::move(fragments)));
    idle_ = std::move(outcome.new_fragment_ids);
    return absl::OkStatus();
  }

  absl::StatusOr<Step> next() override {
    ASSIGN_OR_RETURN(Fragment fragment, bench_table_.files.write({&kFillerRow, 1}));
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return absl::AbortedError("a commit was refused");
    const RowAddress row{.fragment = idle_.back()};
    idle_.pop_back();
    return Step{
        Transaction::update_rows(bench_table_.table.version(), {row}, {std::move(fragment)}),
        [this](const Outcome& outcome) { give_back(outcome.new_fragment_ids); }};
  }

  bool writes_files() const override { return true; }

 private:
  void give_back(const std::vector<std::uint32_t>& fragments) {
    const std::scoped_lock lock(mutex_);
    idle_.insert(idle_.end(), fragments.begin(), fragments.end());
  }

  BenchTable bench_table_;
  std::mutex mutex_;
  std::vector<std::uint32_t> idle_;
};

}  // namespace

absl::StatusOr<Figures> probe_memory(const std::string& location, Duration window) {
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const BenchTable bench_table, open_bench_table(coordinator, location));
  Churn churn(bench_table);
  RETURN_IF_ERROR(churn.seed());
  const std::uint64_t rows = bench_table.table.snapshot().row_count();

  std::array<double, 2> half_peaks{};
  std::uint64_t oldest = 1;
  const auto watch = [&](Duration elapsed) {
    double& peak = half_peaks[elapsed < window / 2 ? 0 : 1];
    peak = std::max(peak, resident_mib());
    for (; oldest + kManifestsKept < bench_table.table.version().number; ++oldest) {
      std::error_code gone_already;
      std::filesystem::remove(location + "/" + core::manifest_path(oldest, core::Naming::kV2),
                              gone_already);
    }
    return check_free_space(location, kDefaultReserveMib);
  };
  const LoadResult load = run_load(
      bench_table.table, churn, {.concurrency = kChurnWriters, .window = window, .watch = watch});
  RETURN_IF_ERROR(load.stopped);
  if (load.calls.failed > 0) return absl::AbortedError(load.calls.errors.begin()->first);
  if (bench_table.table.snapshot().row_count() != rows)
    return core::corrupt("the row count changed");

  const Statistics statistics = bench_table.table.statistics();
  const auto versions = static_cast<double>(statistics.versions);
  return Figures{
      {"commits", static_cast<double>(load.calls.ok())},
      {"versions", versions},
      {"manifest_mib", static_cast<double>(statistics.manifest_bytes) / versions / 0x1p20},
      {"peak_rss_mib", peak_resident_mib()},
      {"first_half_mib", half_peaks[0]},
      {"second_half_mib", half_peaks[1]}};
}

}  // namespace tiltyard::tools
