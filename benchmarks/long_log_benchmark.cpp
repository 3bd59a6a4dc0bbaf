// Memory and the cost of looking up new uuids, in a log of 100 million transactions.
//
// Records are as short as they can be, and segments are scaled to hold as many as real ones do, so
// the indices are of their real size. The log takes about 4 GB under $TMPDIR, and a minute to make.
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>
#include <malloc.h>

#include "io/async/block_on.h"
#include "io/store/storage.h"
#include "io/table/archive/archive.h"
#include "tests/support/scripted_store.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard {
namespace {

constexpr std::uint64_t kHugeLogRecords = 100'000'000;
constexpr std::uint64_t kHugeLogFrameRecords = 1000;
constexpr std::uint64_t kHugeLogSegmentFrames = 250;

struct HugeLogHandle {
  HugeLogHandle(std::shared_ptr<io::Store> store, std::size_t max_filter_bytes)
      : archive(io::Files(std::move(store), loop.post()),
                {.max_segment_bytes = 4 * core::kMiB, .max_filter_bytes = max_filter_bytes}) {
    if (!loop.finish(archive.refresh()).ok()) throw std::runtime_error("the log cannot be listed");
  }

  /// Looks up the uuids of `count` offsets, `step` apart, and checks the answers.
  void look_up(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1) {
    std::vector<std::string> uuids(count);
    for (std::uint64_t i = 0; i < count; ++i) uuids[i] = std::to_string(first + (i * step));
    const auto found = loop.finish(archive.find(std::move(uuids))).value();
    for (std::uint64_t i = 0; i < count; ++i) {
      if (found[i].has_value() != (first + (i * step) < kHugeLogRecords))
        throw std::runtime_error("the archive gave a wrong answer");
    }
  }

  io::BlockingLoop loop;
  io::Archive archive;
};

class HugeLog {
 public:
  static const std::shared_ptr<io::Store>& store() {
    static const HugeLog log;
    return log.store_;
  }

 private:
  HugeLog() {
    HugeLogHandle writer(store_, core::ArchiveTuning().max_filter_bytes);
    std::vector<core::FramePtr> frames;
    for (std::uint64_t first = 0; first < kHugeLogRecords; first += kHugeLogFrameRecords) {
      frames.push_back(short_frame_at(first));
      if (frames.size() < kHugeLogSegmentFrames) continue;
      if (!writer.loop.finish(writer.archive.add(std::exchange(frames, {}))).ok())
        throw std::runtime_error("the log cannot be written");
    }
    writer.look_up(0, 1000, kHugeLogRecords / 999);
  }

  /// Each record's uuid is its offset.
  static core::FramePtr short_frame_at(std::uint64_t first) {
    std::vector<pb::LogRecord> records(kHugeLogFrameRecords);
    for (std::uint64_t i = 0; i < records.size(); ++i) {
      records[i].set_uuid(std::to_string(first + i));
      records[i].set_version(1 + (first / kHugeLogFrameRecords));
    }
    records.front().mutable_frame()->set_group("group");
    return std::make_shared<const core::Frame>(core::Frame::make(first, 0, std::move(records)));
  }

  testing::TemporaryFolder folder_;
  io::Storage storage_{4};
  std::shared_ptr<io::Store> store_ = storage_.open(folder_.path(), {.sync = false}).value();
};

double heap_mebibytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / core::kMiB;
}

/// A coordinator's lookups of `uuids` at a time, with `filter_mib` for filters, on a store whose
/// calls each take `delay_ms` longer than the page cache does.
void huge_log_find_absent(benchmark::State& state) {
  using Kind = testing::StoreCall::Kind;
  const auto store = std::make_shared<testing::ScriptedStore>(HugeLog::store());
  const auto reads = [&] { return store->calls(Kind::kRead) + store->calls(Kind::kReadEach); };
  const std::uint64_t count = state.range(0);
  const double heap_before = heap_mebibytes();
  HugeLogHandle handle(store, state.range(1) * core::kMiB);
  handle.look_up(kHugeLogRecords, 100);

  const testing::ScriptedFault slow{.delay = std::chrono::milliseconds(state.range(2))};
  store->set_script([slow](const testing::StoreCall& /*call*/) { return std::optional(slow); });
  const int reads_before = reads();
  std::uint64_t sought = 0;
  for ([[maybe_unused]] auto _ : state) {
    handle.look_up((2 * kHugeLogRecords) + sought, count);
    sought += count;
  }
  state.counters["heap_mib"] = heap_mebibytes() - heap_before;
  state.counters["reads_a_uuid"] = (reads() - reads_before) / static_cast<double>(sought);
}

/// What a process pays that commits once.
void huge_log_open_and_find_absent(benchmark::State& state) {
  const std::shared_ptr<io::Store>& store = HugeLog::store();
  std::uint64_t next = kHugeLogRecords;
  for ([[maybe_unused]] auto _ : state)
    HugeLogHandle(store, core::ArchiveTuning().max_filter_bytes).look_up(next++, 1);
}

// With 1,024 MiB every filter stays in memory.
BENCHMARK(huge_log_find_absent)
    ->ArgNames({"uuids", "filter_mib", "delay_ms"})
    ->ArgsProduct({{1, 64, 4096}, {64, 1024}, {0}})
    ->ArgsProduct({{64, 1024}, {64}, {20}})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(huge_log_open_and_find_absent)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tiltyard
