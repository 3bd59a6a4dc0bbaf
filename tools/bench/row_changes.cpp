// The `delete` and `update` workloads.
#include <cstdint>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "tools/bench/workload.h"
#include "tools/sample_table/scan.h"

namespace tiltyard::tools {
namespace {

enum class RowChange : std::uint8_t { kDelete, kUpdate };

/// Changes each of `kSeedRows` rows once, and appends as many again when all are taken.
class RowChanges final : public Workload {
 public:
  RowChanges(BenchTable bench_table, RowChange change)
      : bench_table_(std::move(bench_table)), updates_(change == RowChange::kUpdate) {}

  absl::Status seed() override { return refill(); }

  absl::StatusOr<Step> next() override {
    ASSIGN_OR_RETURN(const PlacedRow target, take());
    auto on_outcome = [this, id = target.row.id](const Outcome& outcome) {
      const std::scoped_lock lock(changed_mutex_);
      if (outcome.committed()) changed_.push_back(id);
    };
    const Version version = bench_table_.table.version();
    if (!updates_) return Step{Transaction::delete_rows(version, {target.address}), on_outcome};
    const Row updated{.id = target.row.id, .value = 1};
    ASSIGN_OR_RETURN(Fragment fragment, bench_table_.files.write({&updated, 1}));
    return Step{Transaction::update_rows(version, {target.address}, {std::move(fragment)}),
                on_outcome};
  }

  bool writes_files() const override { return updates_; }
  std::uint64_t rows_refilled() const override { return rows_made_ - kSeedRows; }

  std::optional<std::vector<Row>> model() const override {
    std::vector<Row> rows = numbered_rows(0, rows_made_);
    for (const std::int64_t id : changed_) rows[id].value = 1;
    if (!updates_) std::erase_if(rows, [](const Row& row) { return row.value == 1; });
    return rows;
  }

 private:
  static constexpr std::size_t kRowsEach = kSeedRows / kSeedFragments;
  /// The stride is a prime, so that steps spread over the fragments and visit every row once.
  static constexpr std::size_t kStride = 7919;

  absl::StatusOr<PlacedRow> take() {
    const std::scoped_lock lock(rows_mutex_);
    if (rows_taken_ == rows_made_) {
      RETURN_IF_ERROR(refill());
    }
    const std::size_t place = rows_taken_++ * kStride % kSeedRows;
    return PlacedRow{.address = {fragment_ids_[place / kRowsEach],
                                 static_cast<std::uint32_t>(place % kRowsEach)},
                     .row = {.id = static_cast<std::int64_t>(rows_made_ - kSeedRows + place)}};
  }

  absl::Status refill() {
    const std::vector<Row> rows = numbered_rows(static_cast<std::int64_t>(rows_made_), kSeedRows);
    ASSIGN_OR_RETURN(auto fragments, bench_table_.write(rows, kRowsEach));
    ASSIGN_OR_RETURN(Outcome outcome, bench_table_.add(std::move(fragments)));
    fragment_ids_ = std::move(outcome.new_fragment_ids);
    rows_made_ += kSeedRows;
    return absl::OkStatus();
  }

  BenchTable bench_table_;
  bool updates_;

  std::mutex rows_mutex_;
  std::size_t rows_made_ = 0;
  std::size_t rows_taken_ = 0;
  /// The fragments that the latest refill added.
  std::vector<std::uint32_t> fragment_ids_;

  /// This is separate from `rows_mutex_`, which is held while a refill commits. Outcome callbacks
  /// must not wait for that commit.
  std::mutex changed_mutex_;
  std::vector<std::int64_t> changed_;
};

}  // namespace

std::unique_ptr<Workload> delete_workload(BenchTable bench_table) {
  return std::make_unique<RowChanges>(std::move(bench_table), RowChange::kDelete);
}

std::unique_ptr<Workload> update_workload(BenchTable bench_table) {
  return std::make_unique<RowChanges>(std::move(bench_table), RowChange::kUpdate);
}

}  // namespace tiltyard::tools
