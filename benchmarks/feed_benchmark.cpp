// What followers of a feed cost a lone writer, and what they cost while nothing is written.
//
// The argument is the number of followers, each on a thread of its own. The processor time is the
// whole process's.
#include <chrono>
#include <cstdint>
#include <stop_token>
#include <thread>
#include <vector>

#include <benchmark/benchmark.h>

#include "tests/support/temporary_folder.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard {
namespace {

struct FollowedTable {
  explicit FollowedTable(std::int64_t follower_count) {
    table.commit(Transaction::create(tools::row_schema(), {}));
    followers.reserve(follower_count);
    for (std::int64_t i = 0; i < follower_count; ++i) {
      followers.emplace_back([this](const std::stop_token& stop) {
        Feed feed = table.feed();
        while (!stop.stop_requested()) feed.next(std::chrono::seconds(1)).value();
      });
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }

  /// All are told first, since each may take its whole timeout to end.
  void stop() {
    for (std::jthread& follower : followers) follower.request_stop();
  }

  testing::TemporaryFolder folder;
  Coordinator coordinator = Coordinator::start().value();
  Table table = coordinator.open(folder / "table").value();
  std::vector<std::jthread> followers;
};

void commit_beside_followers(benchmark::State& state) {
  FollowedTable followed(state.range(0));
  for ([[maybe_unused]] auto _ : state) {
    if (!followed.table.commit(Transaction::append(1, {})).committed())
      state.SkipWithError("a commit was refused");
  }
  state.SetItemsProcessed(state.iterations());
  followed.stop();
}

void idle_followers(benchmark::State& state) {
  FollowedTable followed(state.range(0));
  for ([[maybe_unused]] auto _ : state) std::this_thread::sleep_for(std::chrono::seconds(1));
  followed.stop();
}

BENCHMARK(commit_beside_followers)
    ->Arg(0)
    ->Arg(50)
    ->Iterations(2000)
    ->MeasureProcessCPUTime()
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);
BENCHMARK(idle_followers)
    ->Arg(500)
    ->Iterations(3)
    ->MeasureProcessCPUTime()
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tiltyard
