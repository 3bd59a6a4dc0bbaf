// The `insert` and `upsert` workloads, and the demo's. Their calls use only the public API.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "tools/bench/workload.h"

namespace tiltyard::tools {
namespace {

class Inserts final : public Workload {
 public:
  explicit Inserts(BenchTable bench_table) : bench_table_(std::move(bench_table)) {}

  absl::Status seed() override {
    ASSIGN_OR_RETURN(auto fragments, bench_table_.write(numbered_rows(0, 1), 1));
    return bench_table_.add(std::move(fragments)).status();
  }

  absl::StatusOr<Step> next() override {
    return Step{Transaction::insert(as_rows({&kFillerRow, 1}))};
  }
  bool writes_files() const override { return false; }

 private:
  BenchTable bench_table_;
};

/// Calls may meet at one key, and the one with the later offset must win.
class KeyedWrites final : public Workload {
 public:
  enum class Mix : std::uint8_t { kUpserts, kAllKindsAndCompaction };

  KeyedWrites(BenchTable bench_table, std::size_t seed_rows, Mix mix)
      : bench_table_(std::move(bench_table)),
        seed_rows_(static_cast<std::int64_t>(seed_rows)),
        mix_(mix) {}

  absl::Status seed() override {
    ASSIGN_OR_RETURN(auto fragments, bench_table_.write(numbered_rows(0, seed_rows_), rows_each()));
    return bench_table_.add(std::move(fragments)).status();
  }

  absl::StatusOr<Step> next() override {
    const std::int64_t step = steps_++;
    Row row{.id = step * kKeyStride % seed_rows_, .value = 1 + (step / seed_rows_)};
    const std::int64_t turn = mix_ == Mix::kUpserts ? 0 : step % 3;
    if (turn == 0)
      return Step{Transaction::upsert(as_rows({&row, 1}), {"id"}), note(row.id, row.value)};
    if (turn == 1)
      return Step{Transaction::delete_keys(as_keys({&row.id, 1})), note(row.id, std::nullopt)};
    row.id = seed_rows_ + step;
    return Step{Transaction::insert(as_rows({&row, 1})), note(row.id, row.value)};
  }

  bool writes_files() const override { return false; }
  bool compacts() const override { return mix_ == Mix::kAllKindsAndCompaction; }

  absl::StatusOr<Step> next_compaction() override {
    ASSIGN_OR_RETURN(Compaction compaction, bench_table_.stage_compaction(rows_each()));
    return Step{std::move(compaction.transaction)};
  }

  std::optional<std::vector<Row>> model() const override {
    std::vector<Row> rows = numbered_rows(0, seed_rows_);
    std::erase_if(rows, [this](const Row& row) { return last_writes_.contains(row.id); });
    for (const auto& [id, write] : last_writes_) {
      if (write.value) rows.push_back({id, *write.value});
    }
    std::ranges::sort(rows);
    return rows;
  }

 private:
  /// A prime, so that steps spread over the fragments, and visit every key before any again.
  static constexpr std::int64_t kKeyStride = 7919;

  struct LastWrite {
    std::uint64_t offset = 0;
    /// Nothing for a delete.
    std::optional<std::int64_t> value;
  };

  std::size_t rows_each() const { return seed_rows_ / kSeedFragments; }

  std::function<void(const Outcome&)> note(std::int64_t id, std::optional<std::int64_t> value) {
    return [this, id, value](const Outcome& outcome) {
      if (!outcome.committed()) return;
      const std::scoped_lock lock(mutex_);
      LastWrite& last = last_writes_[id];
      if (outcome.offset >= last.offset) last = {outcome.offset, value};
    };
  }

  BenchTable bench_table_;
  std::int64_t seed_rows_;
  Mix mix_;
  std::atomic<std::int64_t> steps_ = 0;
  std::mutex mutex_;
  std::map<std::int64_t, LastWrite> last_writes_;
};

}  // namespace

std::unique_ptr<Workload> insert_workload(BenchTable bench_table) {
  return std::make_unique<Inserts>(std::move(bench_table));
}

std::unique_ptr<Workload> upsert_workload(BenchTable bench_table) {
  return std::make_unique<KeyedWrites>(std::move(bench_table), kSeedRows,
                                       KeyedWrites::Mix::kUpserts);
}

std::unique_ptr<Workload> demo_workload(BenchTable bench_table, std::size_t seed_rows) {
  return std::make_unique<KeyedWrites>(std::move(bench_table), seed_rows,
                                       KeyedWrites::Mix::kAllKindsAndCompaction);
}

}  // namespace tiltyard::tools
