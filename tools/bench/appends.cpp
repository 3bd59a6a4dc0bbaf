// The `append` and `commit` workloads.
#include <atomic>
#include <utility>

#include "core/base/status.h"
#include "tools/bench/filler_files.h"
#include "tools/bench/workload.h"

namespace tiltyard::tools {
namespace {

/// Appends staged files while there are any, and then writes its own.
class Appends final : public Workload {
 public:
  Appends(BenchTable bench_table, std::size_t staged)
      : bench_table_(std::move(bench_table)), staged_count_(staged) {}

  absl::Status seed() override {
    ASSIGN_OR_RETURN(auto fragments, bench_table_.write(numbered_rows(0, 1), 1));
    RETURN_IF_ERROR(bench_table_.add(std::move(fragments)).status());
    ASSIGN_OR_RETURN(staged_, FillerFiles::make(bench_table_, staged_count_));
    return absl::OkStatus();
  }

  absl::StatusOr<Step> next() override {
    std::vector<Fragment> fragments(1);
    if (const std::size_t index = steps_++; staged_ && index < staged_->size()) {
      fragments.front() = staged_->fragment(index);
    } else {
      ASSIGN_OR_RETURN(fragments.front(), bench_table_.files.write({&kFillerRow, 1}));
    }
    return Step{Transaction::append(bench_table_.table.version(), std::move(fragments))};
  }

  bool writes_files() const override { return staged_count_ == 0; }

 private:
  BenchTable bench_table_;
  std::size_t staged_count_;
  std::optional<FillerFiles> staged_;
  std::atomic<std::size_t> steps_ = 0;
};

}  // namespace

std::unique_ptr<Workload> append_workload(BenchTable bench_table) {
  return std::make_unique<Appends>(std::move(bench_table), 0);
}

std::unique_ptr<Workload> commit_workload(BenchTable bench_table, std::size_t staged) {
  return std::make_unique<Appends>(std::move(bench_table), staged);
}

}  // namespace tiltyard::tools
