// The `delete` and `update` workloads.
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "tools/rows/scan.h"
#include "tools/workloads/workload.h"

namespace tiltyard::tools {
namespace {

/// Changes each of `kSeedRows` rows once, and appends as many again when all are taken.
class RowChanges final : public Workload {
 public:
  RowChanges(Subject subject, bool updates) : subject_(std::move(subject)), updates_(updates) {}

  absl::Status seed() override { return refill(); }

  absl::StatusOr<Step> next() override {
    ASSIGN_OR_RETURN(const PlacedRow target, take());
    auto settle = [this, id = target.row.id](const Outcome& outcome) {
      const std::scoped_lock lock(changed_mutex_);
      if (outcome.committed()) changed_.push_back(id);
    };
    const Version version = subject_.table.version();
    if (!updates_) return Step{Transaction::delete_rows(version, {target.address}), settle};
    const Row updated{.id = target.row.id, .value = 1};
    ASSIGN_OR_RETURN(Fragment fragment, subject_.files.write({&updated, 1}));
    return Step{Transaction::update_rows(version, {target.address}, {std::move(fragment)}), settle};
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
  /// A prime, so that steps spread over the fragments and meet every row once.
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
    ASSIGN_OR_RETURN(auto fragments, subject_.write(rows, kRowsEach));
    ASSIGN_OR_RETURN(Outcome outcome, subject_.add(std::move(fragments)));
    fragment_ids_ = std::move(outcome.new_fragment_ids);
    rows_made_ += kSeedRows;
    return absl::OkStatus();
  }

  Subject subject_;
  bool updates_;

  std::mutex rows_mutex_;
  std::size_t rows_made_ = 0;
  std::size_t rows_taken_ = 0;
  /// Of the latest refill.
  std::vector<std::uint32_t> fragment_ids_;

  /// Apart from the other, which is held across a commit that a callback must not hold up.
  std::mutex changed_mutex_;
  std::vector<std::int64_t> changed_;
};

}  // namespace

std::unique_ptr<Workload> delete_workload(Subject subject) {
  return std::make_unique<RowChanges>(std::move(subject), false);
}

std::unique_ptr<Workload> update_workload(Subject subject) {
  return std::make_unique<RowChanges>(std::move(subject), true);
}

}  // namespace tiltyard::tools
