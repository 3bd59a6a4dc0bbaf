// Lookups in a log whose filters do not fit in memory.
#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/io/table/archive_fixture.h"

namespace tiltyard::testing {
namespace {

class LongLog : public ArchiveTest {
 protected:
  /// Each frame makes a full segment of two buckets, with 4,408 bytes of filters.
  static constexpr std::uint64_t kRecords = 1100;
  static constexpr core::ArchiveTuning kTuning{.max_segment_bytes = 4000,
                                               .small_segment_bytes = 300,
                                               .merge_width = 2,
                                               .max_filter_bytes = 10'000};
  /// As a release without combined indices.
  static constexpr core::ArchiveTuning kUnbounded{
      .max_segment_bytes = 4000, .small_segment_bytes = 300, .max_filter_bytes = SIZE_MAX};

  void add_segments(std::uint64_t count, const core::ArchiveTuning& tuning = kTuning) {
    BlockingArchive writer = open(tuning);
    for (; count > 0; --count, end_ += kRecords)
      ASSERT_THAT(writer.add({frame_at(end_, kRecords, end_ + 1)}), IsOk());
  }

  /// Writes every shard that is due.
  void catch_up() {
    for (std::vector<std::string> before; before != paths_ending("");) {
      before = paths_ending("");
      ASSERT_THAT(open(kTuning).add({}), IsOk());
    }
  }

  std::vector<std::string> shards() const { return paths_ending(".combined1"); }

  /// For ten new uuids, once the handle has loaded what it keeps.
  int reads_for_new_uuids() {
    BlockingArchive archive = open(kTuning);
    EXPECT_EQ(archive.count_found(end_, end_ + 10).value(), 0);
    const auto reads = [this] { return store->calls(Kind::kRead) + store->calls(Kind::kReadEach); };
    const int before = reads();
    EXPECT_EQ(archive.count_found(end_ + 10, end_ + 20).value(), 0);
    return reads() - before;
  }

  /// Looks up a run of uuids around the end of each segment.
  void expect_found_within_bound() {
    BlockingArchive archive = open(kTuning);
    for (std::uint64_t end = kRecords; end <= end_; end += kRecords) {
      EXPECT_EQ(archive.count_found(end - 20, end + 20).value(), end == end_ ? 20 : 40);
      EXPECT_LE(archive.cached_bytes(), kTuning.max_filter_bytes * 9 / 8);
    }
  }

  std::uint64_t end_ = 0;
};

TEST_F(LongLog, AShortOneHasNoCombinedIndex) {
  add_segments(4, {.max_segment_bytes = 4000, .merge_width = 2, .max_filter_bytes = 40'000});
  EXPECT_THAT(shards(), ::testing::IsEmpty());
}

TEST_F(LongLog, OneFromAnEarlierReleaseIsSearchedWithinTheBoundAndThenCombined) {
  add_segments(14, kUnbounded);
  ASSERT_THAT(shards(), ::testing::IsEmpty());
  expect_found_within_bound();
  EXPECT_EQ(reads_for_new_uuids(), 12);

  // Indices of eight, four and two segments. The last has its filters in memory.
  catch_up();
  EXPECT_THAT(shards(), ::testing::SizeIs(4 + 2 + 1));
  expect_found_within_bound();
  EXPECT_EQ(reads_for_new_uuids(), 2 * 10);

  add_segments(2);
  catch_up();
  EXPECT_THAT(shards(), ::testing::SizeIs(8));
  EXPECT_EQ(reads_for_new_uuids(), 10);
  EXPECT_EQ(open(kTuning).count_found(0, end_ + 100).value(), end_);
}

TEST_F(LongLog, AReaderFollowsIndicesThatWereReplaced) {
  add_segments(6);
  BlockingArchive reader = open(kTuning);
  const std::string replaced = shards().front();
  add_segments(2);
  catch_up();
  ASSERT_FALSE(disk.read(replaced).ok());
  EXPECT_EQ(reader.count_found(0, 10).value(), 10);
}

TEST_F(LongLog, DamageToAShardChangesNoAnswerEvenInTheIndexMadeFromIt) {
  add_segments(4);
  catch_up();
  const std::vector<std::string> paths = shards();
  ASSERT_THAT(paths, ::testing::SizeIs(2));
  std::string bytes = disk.read(paths[0]).value();
  replace_file(paths[1], bytes);
  bytes[5000] ^= 1;
  replace_file(paths[0], bytes.substr(0, bytes.size() - 1));
  EXPECT_EQ(open(kTuning).count_found(0, end_).value(), end_);

  add_segments(4);
  catch_up();
  ASSERT_THAT(shards(), ::testing::SizeIs(4));
  EXPECT_EQ(open(kTuning).count_found(0, end_).value(), end_);

  ASSERT_THAT(disk.remove(shards()), IsOk());
  catch_up();
  EXPECT_EQ(reads_for_new_uuids(), 10);
}

TEST_F(LongLog, SegmentsWithoutIndicesAreSearchedAndCombined) {
  add_segments(6, kUnbounded);
  std::vector<std::string> older = paths_ending(".index1");
  older.resize(4);
  ASSERT_THAT(disk.remove(older), IsOk());
  expect_found_within_bound();
  catch_up();
  EXPECT_THAT(paths_ending(".index1"), ::testing::SizeIs(6));
  expect_found_within_bound();
}

TEST_F(LongLog, AnIndexLapsesWhenAGapInItIsFilled) {
  add_segments(1);
  end_ += kRecords;
  add_segments(7);
  catch_up();
  plant({frame_at(kRecords, kRecords, kRecords + 1)});
  expect_found_within_bound();
  catch_up();
  EXPECT_THAT(shards(), ::testing::SizeIs(4));
  expect_found_within_bound();
}

TEST_F(LongLog, AFailedReadOfAPageIsNeverTakenForAbsence) {
  add_segments(4);
  store->set_script([](const StoreCall& call) {
    return call.touches(".combined1") ? std::optional(ScriptedFault{absl::UnavailableError("no")})
                                      : std::nullopt;
  });
  EXPECT_THAT(open(kTuning).count_found(0, 10), Fails(absl::StatusCode::kUnavailable, "no"));
}

TEST_F(LongLog, SurvivesFailuresAndAWriterWithOtherSizes) {
  std::mt19937 random(1);
  core::ArchiveTuning tuning{.max_segment_bytes = 400,
                             .small_segment_bytes = 200,
                             .merge_width = 3,
                             .max_filter_bytes = 0};
  BlockingArchive archive(store, tuning);
  tuning.merge_width = 2;
  BlockingArchive rival(disk.get(), tuning);
  store->set_script([&](const StoreCall& call) -> std::optional<ScriptedFault> {
    if (!call.touches(".combined1") || call.kind == Kind::kReadEach) return std::nullopt;
    if (random() % 3 == 0) {
      EXPECT_THAT(rival.add({}), IsOk());
    }
    return random() % 3 == 0 ? std::optional(ScriptedFault{absl::UnavailableError("no")})
                             : std::nullopt;
  });
  for (std::uint64_t count = 2; count <= 80; count += 2) {
    ASSERT_THAT(archive.add(frames_between(count - 2, count)), IsOk());
    ASSERT_EQ(archive.count_found(0, (2 * count) + 2).value(), 2 * count);
  }
  EXPECT_THAT(shards(), ::testing::SizeIs(::testing::AllOf(::testing::Gt(0), ::testing::Le(40))));
}

}  // namespace
}  // namespace tiltyard::testing
