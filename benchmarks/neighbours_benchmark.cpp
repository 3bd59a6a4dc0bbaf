// What large deletes on two tables cost the commits of a third, through the public API.
//
// The time is that of the two deletes, from their submission to their outcomes. Meanwhile a third
// table deletes one row after another. The counters are its latencies, and those that it has alone.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include "core/format/bitmap.h"
#include "tests/support/temporary_folder.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard {
namespace {

enum class RowForm : std::uint8_t { kAddresses, kBitmaps };
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr std::uint32_t kFragments = 10;
constexpr std::uint32_t kDeletedFromEach = 1'000'000;
constexpr std::uint32_t kRowsInEach = 4 * kDeletedFromEach;
constexpr int kCommitsAlone = 50;

void expect_committed(const Outcome& outcome) {
  if (!outcome.committed()) throw std::runtime_error(outcome.message);
}

/// A delete reads no data file, so each has one row, whatever its fragment says.
Table hollow_table(Coordinator& coordinator, const std::string& path, bool stable_row_ids) {
  Table table = coordinator.open(path, {.check_files = false}).value();
  const tools::RowStore files = tools::RowStore::open(path).value();
  std::vector<Fragment> fragments;
  fragments.reserve(kFragments);
  for (std::uint32_t id = 0; id < kFragments; ++id) {
    fragments.push_back(files.write(tools::numbered_rows(id, 1)).value());
    fragments.back().set_physical_rows(kRowsInEach);
  }
  Transaction create = Transaction::create(tools::row_schema(), std::move(fragments));
  create.intent().stable_row_ids = stable_row_ids;
  expect_committed(table.commit(std::move(create)));
  return table;
}

/// Of rows that lie `stride` apart.
Transaction large_delete(RowForm form, std::uint32_t stride) {
  Offsets offsets(kDeletedFromEach);
  for (std::uint32_t i = 0; i < kDeletedFromEach; ++i) offsets[i] = i * stride;
  RowSet rows;
  std::vector<RowAddress> addresses;
  for (std::uint32_t id = 0; id < kFragments; ++id) {
    if (form == RowForm::kBitmaps) {
      rows.bitmaps[id] = core::Bitmap::of(offsets).serialize();
    } else {
      for (const std::uint32_t offset : offsets) addresses.push_back({id, offset});
    }
  }
  return form == RowForm::kBitmaps ? Transaction::delete_row_set(1, std::move(rows))
                                   : Transaction::delete_rows(1, std::move(addresses));
}

class Neighbour {
 public:
  explicit Neighbour(Table table) : table_(std::move(table)) {}

  /// Returns how long the commit took.
  double delete_a_row() {
    const auto start = std::chrono::steady_clock::now();
    expect_committed(table_.commit(Transaction::delete_rows(table_.version(), {{0, deleted_++}})));
    return Milliseconds(std::chrono::steady_clock::now() - start).count();
  }

 private:
  Table table_;
  std::uint32_t deleted_ = 0;
};

void report_latencies(benchmark::State& state, const std::string& name, std::vector<double> times) {
  std::ranges::sort(times);
  state.counters[name + "_median_ms"] = times.at(times.size() / 2);
  state.counters[name + "_worst_ms"] = times.back();
}

/// The arguments are the stride of the deleted rows, and whether the tables have stable row ids.
void neighbours(benchmark::State& state, RowForm form) {
  const testing::TemporaryFolder folder;
  Coordinator coordinator = Coordinator::start().value();
  int tables = 0;
  const auto new_table = [&] {
    return hollow_table(coordinator, folder / std::to_string(tables++), state.range(1) != 0);
  };
  Neighbour neighbour(new_table());
  std::vector<double> alone(kCommitsAlone);
  std::ranges::generate(alone, [&] { return neighbour.delete_a_row(); });

  const Transaction deletion = large_delete(form, state.range(0));
  std::vector<double> beside;
  while (state.KeepRunning()) {
    state.PauseTiming();
    std::vector<std::pair<Table, Transaction>> jobs = {{new_table(), deletion},
                                                       {new_table(), deletion}};
    state.ResumeTiming();
    std::vector<std::future<Outcome>> outcomes;
    outcomes.reserve(jobs.size());
    for (auto& job : jobs) {
      outcomes.push_back(std::async(std::launch::async,
                                    [&job] { return job.first.commit(std::move(job.second)); }));
    }
    for (std::future<Outcome>& outcome : outcomes) {
      while (outcome.wait_for(Duration::zero()) != std::future_status::ready) {
        beside.push_back(neighbour.delete_a_row());
      }
      expect_committed(outcome.get());
    }
  }
  report_latencies(state, "alone", std::move(alone));
  report_latencies(state, "beside", std::move(beside));
}

void at_row_layouts(benchmark::internal::Benchmark* run) {
  run->ArgNames({"stride", "stable_ids"})->Args({1, 0})->Args({3, 0})->Args({3, 1});
  run->Iterations(3)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(neighbours, addresses, RowForm::kAddresses)->Apply(at_row_layouts);
BENCHMARK_CAPTURE(neighbours, bitmaps, RowForm::kBitmaps)->Apply(at_row_layouts);

}  // namespace
}  // namespace tiltyard
