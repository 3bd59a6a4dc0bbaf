// Opening, seeking and looking up uuids in a long log on local disk, with a warm page cache.
//
// The argument is the number of transactions. Ten million take about 2.5 GB under $TMPDIR.
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include "io/async/block_on.h"
#include "io/store/storage.h"
#include "io/table/archive/archive.h"
#include "tests/support/log_frames.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard {
namespace {

constexpr std::uint64_t kRecordsInFrame = 50;
constexpr std::uint64_t kRecordsInAdd = 10'000;

void require_of_archive(bool condition) {
  if (!condition) throw std::runtime_error("the archive gave a wrong answer");
}

/// What a new process has after opening a table.
struct OpenedArchive {
  explicit OpenedArchive(std::shared_ptr<io::Store> store)
      : archive(io::Files(std::move(store), loop.post())) {
    require_of_archive(loop.finish(archive.refresh()).ok());
  }

  std::size_t count_found(std::vector<std::string> uuids) {
    const auto found = loop.finish(archive.find(std::move(uuids))).value();
    return std::ranges::count_if(found, [](const auto& record) { return record.has_value(); });
  }

  io::BlockingLoop loop;
  io::Archive archive;
};

class LongLog {
 public:
  /// Each size is written once. Later benchmarks may have added to it.
  static LongLog& of(const benchmark::State& state) {
    static std::map<std::uint64_t, LongLog> logs;
    return logs.try_emplace(state.range(0), state.range(0)).first->second;
  }

  explicit LongLog(std::uint64_t transactions) {
    OpenedArchive writer(store_);
    while (end_ < transactions) add(writer, kRecordsInAdd / kRecordsInFrame, kRecordsInFrame);
    sought_end_ = end_;
  }

  OpenedArchive open() const { return OpenedArchive(store_); }

  void add(OpenedArchive& writer, std::size_t frame_count, std::size_t records) {
    // With it, a record is about as large as that of an append of one file.
    const std::string padding(180, 'p');
    std::vector<core::FramePtr> frames;
    for (; frames.size() < frame_count; end_ += records) {
      frames.push_back(testing::frame_at(end_, records, ++version_, padding));
    }
    require_of_archive(writer.loop.finish(writer.archive.add(std::move(frames))).ok());
  }

  std::uint64_t any_offset() { return random_() % sought_end_; }
  std::vector<std::string> absent_uuids(std::size_t count) {
    std::vector<std::string> uuids(count);
    for (std::string& uuid : uuids) uuid = testing::uuid_at(random_() | (std::uint64_t{1} << 63));
    return uuids;
  }

 private:
  testing::TemporaryFolder folder_;
  io::Storage storage_{4};
  std::shared_ptr<io::Store> store_ = storage_.open(folder_.path(), {.sync = false}).value();
  std::mt19937_64 random_{1};
  std::uint64_t end_ = 0;
  std::uint64_t sought_end_ = 0;
  std::uint64_t version_ = 0;
};

void archive_open(benchmark::State& state) {
  const LongLog& log = LongLog::of(state);
  for ([[maybe_unused]] auto _ : state) require_of_archive(log.open().archive.ranges().size() == 1);
}

void archive_open_and_seek_offset(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  for ([[maybe_unused]] auto _ : state) {
    OpenedArchive opened = log.open();
    const std::uint64_t offset = log.any_offset();
    const auto frame = opened.loop.finish(opened.archive.read(offset, 1)).value().at(0);
    require_of_archive(frame->first_offset <= offset && offset < frame->end_offset());
  }
}

void archive_open_and_seek_version(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  for ([[maybe_unused]] auto _ : state) {
    OpenedArchive opened = log.open();
    const std::uint64_t version = 1 + (log.any_offset() / kRecordsInFrame);
    const auto frame = opened.loop.finish(opened.archive.frame_of_version(version)).value();
    require_of_archive(frame && frame->version() == version);
  }
}

/// `range(1)` absent uuids. A few read one filter of each segment, and more read them all.
void archive_open_and_find_absent(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  const auto uuids = log.absent_uuids(state.range(1));
  for ([[maybe_unused]] auto _ : state) require_of_archive(log.open().count_found(uuids) == 0);
}

void archive_find_absent(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  OpenedArchive opened = log.open();
  opened.count_found(log.absent_uuids(100));
  for ([[maybe_unused]] auto _ : state) {
    state.PauseTiming();
    auto uuids = log.absent_uuids(state.range(1));
    state.ResumeTiming();
    require_of_archive(opened.count_found(std::move(uuids)) == 0);
  }
  state.SetItemsProcessed(state.iterations() * state.range(1));
}

void archive_find_present(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  OpenedArchive opened = log.open();
  opened.count_found(log.absent_uuids(100));
  for ([[maybe_unused]] auto _ : state) {
    require_of_archive(opened.count_found({testing::uuid_at(log.any_offset())}) == 1);
  }
}

/// With its share of merges, and without syncing.
void archive_open_and_add_one(benchmark::State& state) {
  LongLog& log = LongLog::of(state);
  for ([[maybe_unused]] auto _ : state) {
    OpenedArchive opened = log.open();
    log.add(opened, 1, 1);
  }
}

void at_log_lengths(benchmark::internal::Benchmark* run) {
  run->Arg(100'000)->Arg(10'000'000)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

void at_log_lengths_and_batches(benchmark::internal::Benchmark* run) {
  run->ArgsProduct({{100'000, 10'000'000}, {1, 4096}})
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

BENCHMARK(archive_open)->Apply(at_log_lengths);
BENCHMARK(archive_open_and_seek_offset)->Apply(at_log_lengths);
BENCHMARK(archive_open_and_seek_version)->Apply(at_log_lengths);
BENCHMARK(archive_open_and_find_absent)->Apply(at_log_lengths_and_batches);
BENCHMARK(archive_find_absent)->Apply(at_log_lengths_and_batches);
BENCHMARK(archive_find_present)->Apply(at_log_lengths);
BENCHMARK(archive_open_and_add_one)->Apply(at_log_lengths);

}  // namespace
}  // namespace tiltyard
