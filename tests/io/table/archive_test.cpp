#include <algorithm>
#include <functional>
#include <map>
#include <random>

#include "tests/io/table/archive_fixture.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST_F(ArchiveTest, StartsEmptyAndIgnoresOtherFiles) {
  for (const char* name : {"notes.txt", "1-2-3-40-00000000.log", "-", ".log"}) {
    ASSERT_THAT(disk.create(std::string(core::kLogFolder) + "/" + name, "x"), IsOk());
  }
  BlockingArchive archive = open();
  EXPECT_THAT(archive.ranges(), IsEmpty());
  EXPECT_THAT(archive.read().value(), IsEmpty());
  EXPECT_EQ(archive.frame_of_version(1).value(), nullptr);
  EXPECT_EQ(archive.count_found(0, 3).value(), 0);
}

TEST_F(ArchiveTest, SeeksToEveryOffsetAndVersion) {
  constexpr std::uint64_t kCount = 70;
  for (std::uint64_t i = 0; i < kCount; ++i)
    ASSERT_THAT(open().add(frames_between(i, i + 1)), IsOk());
  const Frames frames = frames_between(0, kCount);
  BlockingArchive archive = open();
  for (std::uint64_t offset = 0; offset < 2 * kCount; ++offset) {
    EXPECT_THAT(bytes_of(archive.read(offset, 1).value()), ElementsAre(frames[offset / 2]->bytes));
    EXPECT_EQ(open().count_found(offset, offset + 1).value(), 1);
  }
  for (std::uint64_t version = 0; version < 3 * kCount + 3; ++version) {
    const core::FramePtr frame = archive.frame_of_version(version).value();
    const bool ours = version % 3 == 1 && version < 3 * kCount;
    EXPECT_EQ(frame ? frame->bytes : "", ours ? frames[version / 3]->bytes : "") << version;
  }
  expect_frames(kCount);
}

TEST_F(ArchiveTest, ReadsPastGapsUntilTheyAreFilled) {
  Frames frames = frames_between(2, 4);
  frames.push_back(frames_between(7, 8).front());
  BlockingArchive archive = open();
  ASSERT_THAT(archive.add(frames), IsOk());
  EXPECT_THAT(open().ranges(), ElementsAre(OffsetRange{4, 8}, OffsetRange{14, 16}));
  EXPECT_EQ(bytes_of(archive.read().value()), bytes_of(frames));
  EXPECT_THAT(bytes_of(archive.read(9).value()), ElementsAre(frames.back()->bytes));

  ASSERT_THAT(archive.add(frames_between(0, 9)), IsOk());
  EXPECT_THAT(archive.ranges(), ElementsAre(OffsetRange{0, 18}));
  expect_frames(9);
}

TEST_F(ArchiveTest, KeepsFewFilesWhenEveryCommitIsANewProcess) {
  std::size_t most = 0;
  for (std::uint64_t i = 0; i < 600; ++i) {
    ASSERT_THAT(BlockingArchive(store, {}).add(frames_between(i, i + 1)), IsOk());
    most = std::max(most, paths_ending("").size());
  }
  EXPECT_LE(most, 9);
  expect_frames(600);
}

TEST_F(ArchiveTest, MergesOverlappingSegmentsOfSeveralCoordinators) {
  for (const auto& [first, end] : {std::pair(0, 2), {1, 3}, {1, 2}, {2, 5}, {4, 6}, {4, 5}}) {
    plant(frames_between(first, end));
  }
  expect_frames(6);
  ASSERT_THAT(open({.merge_width = 3}).add({}), IsOk());
  EXPECT_THAT(paths_ending(""), SizeIs(1));
  expect_frames(6);
}

TEST_F(ArchiveTest, AMergeOfOverlapsFindsItsSegmentWrittenAlready) {
  for (const auto& [first, end] : {std::pair(0, 4), {1, 5}, {2, 8}}) {
    plant(frames_between(first, end));
  }
  store->set_script([&](const StoreCall& call) -> std::optional<ScriptedFault> {
    if (call.kind == Kind::kCreate) plant(frames_between(0, 8));
    return std::nullopt;
  });
  ASSERT_THAT(open({.merge_width = 3}).add({}), IsOk());
  EXPECT_THAT(paths_ending(""), SizeIs(1));
  EXPECT_EQ(store->calls(Kind::kCreate), 1);
  expect_frames(8);
}

/// Three segments that are merged by copying them, a few frames at a time.
class LargeMerge : public ArchiveTest {
 protected:
  void SetUp() override {
    for (const int first : {0, 5, 10}) plant(frames_between(first, first + 5));
    inputs = paths_ending(".log");
  }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all;
    for (const std::string& path : paths_ending("")) all[path] = disk.read(path).value();
    return all;
  }

  void before_the_segment_is_created(std::function<void(const std::string& path)> action) {
    store->set_script([action = std::move(action)](const StoreCall& call) {
      if (call.kind == Kind::kCreate && call.touches(".log")) action(call.paths[0]);
      return std::nullopt;
    });
  }

  void flip_a_bit(const std::string& path) {
    const std::string bytes = disk.read(path).value();
    replace_file(path, with_bit_flipped(bytes, 8 * (bytes.size() / 2)));
  }

  std::vector<std::string> inputs;
};

TEST_F(LargeMerge, WritesTheSameFilesAsOneInMemory) {
  ASSERT_THAT(open().add({}), IsOk());
  const int reads = store->calls(Kind::kRead);
  const auto copied = files();
  ASSERT_THAT(paths_ending(".log"), SizeIs(1));

  remove_all();
  SetUp();
  core::ArchiveTuning in_memory = kTinyArchive;
  in_memory.merge_buffer_bytes = in_memory.max_segment_bytes;
  ASSERT_THAT(open(in_memory).add({}), IsOk());
  EXPECT_EQ(files(), copied);
  EXPECT_LT(store->calls(Kind::kRead) - reads, reads);
}

TEST_F(LargeMerge, KeepsItsInputsIfOneChangesAfterItWasChecked) {
  bool has_flipped = false;
  before_the_segment_is_created([&](const std::string&) {
    if (!std::exchange(has_flipped, true)) flip_a_bit(inputs[1]);
  });
  EXPECT_THAT(open().add({}), Fails(absl::StatusCode::kDataLoss, inputs[1]));
  EXPECT_EQ(paths_ending(".log"), inputs);
}

TEST_F(LargeMerge, RemovesItsInputsIfAnotherWriterMadeItsSegment) {
  before_the_segment_is_created([&](const std::string& path) {
    if (!disk.read(path).ok()) plant(frames_between(0, 15));
  });
  ASSERT_THAT(open().add({}), IsOk());
  EXPECT_THAT(paths_ending(".log"), SizeIs(1));
  expect_frames(15);
}

TEST_F(LargeMerge, KeepsItsInputsIfThatSegmentIsDamagedAndGoesOnToOthers) {
  before_the_segment_is_created([&](const std::string& path) {
    if (disk.read(path).ok()) return;
    plant(frames_between(0, 15));
    flip_a_bit(path);
  });
  BlockingArchive archive = open();
  EXPECT_THAT(archive.add({}), Fails(absl::StatusCode::kDataLoss, "a merge failed"));
  store->set_script(nullptr);
  const int creates = store->calls(Kind::kCreate);
  EXPECT_THAT(archive.add({}), IsOk());
  EXPECT_EQ(store->calls(Kind::kCreate), creates);

  for (const int first : {15, 20, 25}) plant(frames_between(first, first + 5));
  EXPECT_THAT(archive.add({}), IsOk());
  // The inputs, the damaged segment, and the three new ones as one.
  EXPECT_THAT(paths_ending(".log"), ::testing::AllOf(::testing::IsSupersetOf(inputs), SizeIs(5)));
}

TEST_F(ArchiveTest, AReaderFollowsSegmentsThatWereMergedAway) {
  BlockingArchive writer = open();
  ASSERT_THAT(writer.add(frames_between(0, 1)), IsOk());
  BlockingArchive reader = open();
  BlockingArchive finder = open();
  const std::string first = paths_ending(".log").front();
  for (std::uint64_t i = 1; i < 9; ++i) ASSERT_THAT(writer.add(frames_between(i, i + 1)), IsOk());
  ASSERT_FALSE(disk.read(first).ok());
  EXPECT_THAT(reader.read().value(), SizeIs(9));
  EXPECT_EQ(finder.count_found(0, 2).value(), 2);
}

TEST_F(ArchiveTest, AbsentUuidsCostNoReads) {
  ASSERT_THAT(open({}).add({frame_at(0, 3000, 1)}), IsOk());
  BlockingArchive archive = open({});
  EXPECT_EQ(archive.count_found(2990, 3010).value(), 10);
  const int reads = store->calls(Kind::kRead);
  EXPECT_EQ(archive.count_found(3000, 40'000).value(), 0);
  EXPECT_EQ(store->calls(Kind::kRead), reads);
  EXPECT_EQ(archive.count_found(0, 3000).value(), 3000);
}

TEST_F(ArchiveTest, SyncsWhatOthersWroteBeforeRelyingOnIt) {
  plant(frames_between(0, 3));
  const std::string whole = paths_ending(".log").front();
  store->set_script([&](const StoreCall& call) -> std::optional<ScriptedFault> {
    if (call.kind == Kind::kSync && call.touches(whole))
      return ScriptedFault{absl::UnavailableError("no")};
    return std::nullopt;
  });
  EXPECT_THAT(open().add(frames_between(1, 2)), Fails(absl::StatusCode::kUnavailable, "no"));

  plant(frames_between(1, 2));
  EXPECT_THAT(open().add({}), IsOk());
  EXPECT_THAT(paths_ending(".log"), SizeIs(2));

  remove_all();
  store->set_script([&](const StoreCall& call) -> std::optional<ScriptedFault> {
    if (call.kind == Kind::kCreate && call.touches(whole)) plant(frames_between(0, 3));
    if (call.kind == Kind::kSync) return ScriptedFault{absl::UnavailableError("no")};
    return std::nullopt;
  });
  EXPECT_THAT(open().add(frames_between(0, 3)), Fails(absl::StatusCode::kUnavailable, "no"));
}

// A power cut could otherwise keep the later segment alone, and nobody would fill the hole.
TEST_F(ArchiveTest, SyncsASegmentBeforeWritingTheNext) {
  plant(frames_between(0, 1));
  store->set_script([&](const StoreCall& call) -> std::optional<ScriptedFault> {
    if (call.kind == Kind::kSync) return ScriptedFault{absl::UnavailableError("no")};
    return std::nullopt;
  });
  EXPECT_THAT(open().add(frames_between(1, 2)), Fails(absl::StatusCode::kUnavailable, "no"));
  EXPECT_THAT(paths_ending(".log"), SizeIs(1));
}

TEST_F(ArchiveTest, LosesNothingWhereverAWriterDies) {
  for (int calls = 0, left = -1; left < 0; ++calls) {
    SCOPED_TRACE(calls);
    remove_all();
    for (std::uint64_t i = 0; i < 8; ++i) plant(frames_between(i, i + 1));
    left = calls;
    store->set_script([&](const StoreCall&) {
      return --left < 0 ? std::optional(ScriptedFault{absl::UnavailableError("dead")})
                        : std::nullopt;
    });
    const absl::Status added = BlockingArchive(store).add(frames_between(7, 10));
    store->set_script(nullptr);
    const std::uint64_t held = open().ranges().back().end / 2;
    EXPECT_GE(held, added.ok() ? 10 : 8);
    expect_frames(held);

    ASSERT_THAT(open().add(frames_between(7, 10)), IsOk());
    expect_frames(10);
    EXPECT_LE(paths_ending("").size(), 2);
  }
}

TEST_F(ArchiveTest, SurvivesAnotherWriterBetweenAnyTwoCalls) {
  std::mt19937 random(1);
  std::uint64_t count = 0;
  BlockingArchive rival(disk.get());
  const auto commit_through = [&](BlockingArchive& archive) {
    const std::uint64_t first = count - std::min<std::uint64_t>(count, 1 + (random() % 3));
    count += 1 + (random() % 2);
    EXPECT_THAT(archive.add(frames_between(first, count)), IsOk());
  };
  store->set_script([&](const StoreCall&) {
    if (random() % 8 == 0) commit_through(rival);
    return std::nullopt;
  });
  BlockingArchive archive(store);
  while (count < 400) {
    commit_through(archive);
    const std::uint64_t end = archive.ranges().front().end;
    EXPECT_EQ(archive.count_found(end - 2, end).value(), 2);
  }
  store->set_script(nullptr);
  ASSERT_THAT(archive.add({}), IsOk());
  expect_frames(count);
  EXPECT_LE(paths_ending(".log").size(), 35);
  EXPECT_LE(paths_ending(".index1").size(), paths_ending(".log").size());
}

}  // namespace
}  // namespace tiltyard::testing
