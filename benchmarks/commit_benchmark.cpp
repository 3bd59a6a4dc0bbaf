// The processor time of each stage of a commit, with no I/O.
//
// The arguments are the fragments in the table and the members in the group. Items are members.
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "core/format/paths.h"
#include "core/table/manifest_file.h"
#include "tests/support/core_table.h"
#include "tools/sample_table/row_file.h"

namespace tiltyard {
namespace {

enum class Work : std::uint8_t { kAppends, kDeletes };

Fragment numbered_file(std::uint64_t number) {
  return tools::row_fragment(core::data_file_name(number, number), 1000, 16'000);
}

struct WideTable : testing::CoreTable {
  explicit WideTable(std::int64_t fragment_count) {
    std::vector<Fragment> fragments;
    fragments.reserve(fragment_count);
    for (std::int64_t i = 0; i < fragment_count; ++i) fragments.push_back(numbered_file(i));
    commit(Transaction::create(tools::row_schema(), std::move(fragments)));
  }

  /// Each appends one file, or deletes one row. The rows are spread over the table.
  std::vector<Transaction> transactions(Work work, std::uint64_t count) const {
    const std::uint64_t fragments = head()->fragments.size();
    std::vector<Transaction> made;
    made.reserve(count);
    for (std::uint64_t i = 0; i < count; ++i) {
      const RowAddress row{static_cast<std::uint32_t>(i * 7919 % fragments),
                           static_cast<std::uint32_t>(i / fragments)};
      made.push_back(work == Work::kAppends
                         ? Transaction::append(head()->version(), {numbered_file(fragments + i)})
                         : Transaction::delete_rows(head()->version(), {row}));
    }
    return made;
  }

  std::vector<core::PreparedCommitPtr> stage_all(const std::vector<Transaction>& transactions) {
    std::vector<core::PreparedCommitPtr> members;
    members.reserve(transactions.size());
    for (const Transaction& one : transactions) members.push_back(stage(one, head()).value());
    return members;
  }

  core::Group accept_all(const std::vector<core::PreparedCommitPtr>& members) {
    core::Group group = resolve(members);
    if (group.accepted.size() != members.size()) throw std::logic_error("a member was left out");
    return group;
  }
};

void stage(benchmark::State& state, Work work) {
  WideTable table(state.range(0));
  const auto transactions = table.transactions(work, state.range(1));
  while (state.KeepRunning()) benchmark::DoNotOptimize(table.stage_all(transactions));
  state.SetItemsProcessed(state.iterations() * state.range(1));
}

/// With the way back that follows a lost put.
void resolve(benchmark::State& state, Work work) {
  WideTable table(state.range(0));
  const auto members = table.stage_all(table.transactions(work, state.range(1)));
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(table.accept_all(members));
    table.discard();
  }
  state.SetItemsProcessed(state.iterations() * state.range(1));
}

/// Ends with the frame, the transaction file, the deletion files and the manifest's pieces.
void build(benchmark::State& state, Work work) {
  WideTable table(state.range(0));
  const auto group = table.accept_all(table.stage_all(table.transactions(work, state.range(1))));
  // The first build on a table indexes its files.
  benchmark::DoNotOptimize(table.build(group).value());
  while (state.KeepRunning()) benchmark::DoNotOptimize(table.build(group).value());
  state.SetItemsProcessed(state.iterations() * state.range(1));
}

void encode_manifest(benchmark::State& state) {
  const WideTable table(state.range(0));
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(core::encode_manifest_file(*table.head(), "", ""));
  }
}

/// `again` is as when the version before is at hand.
void parse_manifest(benchmark::State& state, bool again) {
  const WideTable table(state.range(0));
  const std::string bytes = core::join(core::encode_manifest_file(*table.head(), "", ""));
  const core::FragmentList similar = again ? table.head()->fragments : core::FragmentList();
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(core::parse_manifest_file(bytes, similar).value());
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(bytes));
}

void at_group_sizes(benchmark::internal::Benchmark* run) {
  run->ArgsProduct({{1000, 100'000}, {1, 1000}})->Unit(benchmark::kMicrosecond);
}

void at_table_sizes(benchmark::internal::Benchmark* run) {
  run->Arg(1000)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(stage, appends, Work::kAppends)->Apply(at_group_sizes);
BENCHMARK_CAPTURE(stage, deletes, Work::kDeletes)->Apply(at_group_sizes);
BENCHMARK_CAPTURE(resolve, appends, Work::kAppends)->Apply(at_group_sizes);
BENCHMARK_CAPTURE(resolve, deletes, Work::kDeletes)->Apply(at_group_sizes);
BENCHMARK_CAPTURE(build, appends, Work::kAppends)->Apply(at_group_sizes);
BENCHMARK_CAPTURE(build, deletes, Work::kDeletes)->Apply(at_group_sizes);
BENCHMARK(encode_manifest)->Apply(at_table_sizes);
BENCHMARK_CAPTURE(parse_manifest, first, false)->Apply(at_table_sizes);
BENCHMARK_CAPTURE(parse_manifest, again, true)->Apply(at_table_sizes);

}  // namespace
}  // namespace tiltyard
