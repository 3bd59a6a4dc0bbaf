// What it costs to move row changes across the compaction of ten million rows.
#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include <benchmark/benchmark.h>

#include "core/change/row_map.h"

namespace tiltyard::core {
namespace {

constexpr std::uint32_t kOldFragments = 10;
constexpr std::uint32_t kOldFragmentRows = 1'000'000;
constexpr std::uint64_t kNewFragmentRows = std::uint64_t{1} << 20;

/// A tenth of the old rows were deleted at random, which makes Roaring's ranks their slowest.
struct Compaction {
  Compaction() {
    std::mt19937 random(1);
    for (std::uint32_t id = 0; id < kOldFragments; ++id) {
      group.add_old_fragments()->set_id(id);
      for (std::uint32_t offset = 0; offset < kOldFragmentRows; ++offset) {
        if (random() % 10 == 0) continue;
        survivors[id].add(offset);
        shuffled.push_back({id, offset});
      }
    }
    for (std::uint64_t row = 0; row < shuffled.size(); row += kNewFragmentRows) {
      group.add_new_fragments()->set_physical_rows(
          std::min<std::uint64_t>(kNewFragmentRows, shuffled.size() - row));
    }
    std::ranges::shuffle(shuffled, random);
  }

  RowMap map(bool ordered) const {
    return (ordered ? RowMap::in_order(group, survivors)
                    : RowMap::from_sources(group, survivors, shuffled))
        .value();
  }

  pb::RewriteGroup group;
  RowsByFragment survivors;
  std::vector<RowAddress> shuffled;
};

const Compaction& compaction() {
  static const Compaction made;
  return made;
}

/// Paid once for each rewrite.
void make_map(benchmark::State& state, bool ordered) {
  const Compaction& rewrite = compaction();
  while (state.KeepRunning()) benchmark::DoNotOptimize(rewrite.map(ordered));
}

void move_one_row(benchmark::State& state, bool ordered) {
  const RowMap map = compaction().map(ordered);
  const std::vector<RowAddress>& rows = compaction().shuffled;
  for (std::size_t next = 0; state.KeepRunning(); next = (next + 1) % rows.size()) {
    benchmark::DoNotOptimize(map.translate(rows[next].fragment, {rows[next].offset}));
  }
}

/// Ends with the bytes of the new fragments' deletion files.
void carry_a_million_deletions(benchmark::State& state, bool ordered) {
  constexpr std::int64_t kDeletions = 1'000'000;
  const RowMap map = compaction().map(ordered);
  RowsByFragment deleted;
  for (std::int64_t i = 0; i < kDeletions; ++i) {
    const RowAddress row = compaction().shuffled[i * 7];
    deleted[row.fragment].add(row.offset);
  }
  while (state.KeepRunning()) {
    RowsByFragment carried;
    for (const auto& [id, offsets] : deleted) {
      for (const auto& [position, moved] : map.translate(id, offsets)) carried[position] |= moved;
    }
    for (const auto& [position, offsets] : carried) benchmark::DoNotOptimize(offsets.serialize());
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * kDeletions);
}

BENCHMARK_CAPTURE(make_map, ordered, true)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(make_map, shuffled, false)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(move_one_row, ordered, true)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(move_one_row, shuffled, false)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(carry_a_million_deletions, ordered, true)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(carry_a_million_deletions, shuffled, false)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tiltyard::core
