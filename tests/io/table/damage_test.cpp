#include <string>

#include "core/log/change_file.h"
#include "io/table/archive/changes.h"
#include "tests/io/table/archive_fixture.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

constexpr auto kArchiveDamage = absl::StatusCode::kDataLoss;

TEST_F(ArchiveTest, ATornTailKeepsItsWholeFramesAndIsRepaired) {
  const std::size_t frame_size = frames_between(0, 1).front()->bytes.size();
  for (std::size_t size = 0; size < core::kSegmentHeader.size() + (3 * frame_size); ++size) {
    SCOPED_TRACE(size);
    remove_all();
    ASSERT_THAT(open().add(frames_between(0, 1)), IsOk());
    ASSERT_THAT(open().add(frames_between(1, 4)), IsOk());
    const std::string path = paths_ending(".log").back();
    replace_file(path, disk.read(path)->substr(0, size));

    const std::size_t whole = 1 + ((std::max<std::size_t>(size, 10) - 10) / frame_size);
    expect_frames(whole);
    const std::size_t end = 4 + (size % 2);
    ASSERT_THAT(open().add(frames_between(whole, end)), IsOk());
    expect_frames(end);
  }
}

TEST_F(ArchiveTest, ACutBeforeOtherSegmentsIsDamage) {
  plant(frames_between(0, 2));
  plant(frames_between(2, 3));
  const std::string path = paths_ending(".log").front();
  const std::size_t second = 10 + frames_between(0, 1).front()->bytes.size();
  for (const std::size_t size : {second + 30, second}) {
    replace_file(path, disk.read(path)->substr(0, size));
    const std::string where = path + ": damage at byte " + std::to_string(second);
    EXPECT_THAT(open().read(), Fails(kArchiveDamage, where));
    EXPECT_THAT(open().count_found(2, 3), Fails(kArchiveDamage, where));
  }
}

TEST_F(ArchiveTest, AnyFlippedBitInASegmentIsAnError) {
  plant(frames_between(0, 2));
  const std::string path = paths_ending(".log").front();
  const std::string bytes = disk.read(path).value();
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    replace_file(path, with_bit_flipped(bytes, bit));
    EXPECT_THAT(open().read(), Fails(kArchiveDamage, path + ": damage at byte")) << bit;
  }
}

TEST_F(ArchiveTest, AnUnsoundIndexChangesNoAnswerAndIsReplaced) {
  ASSERT_THAT(open().add(frames_between(0, 4)), IsOk());
  const std::string path = paths_ending(".index1").at(0);
  const std::string bytes = disk.read(path).value();
  const auto expect_rebuilt = [&] {
    EXPECT_EQ(open().count_found(7, 8).value(), 1);
    BlockingArchive archive = open();
    EXPECT_EQ(archive.count_found(0, 10).value(), 8);
    EXPECT_EQ(archive.frame_of_version(7).value()->first_offset, 4);
    EXPECT_THAT(archive.add({}), IsOk());
    EXPECT_EQ(disk.read(path).value(), bytes);
  };
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    SCOPED_TRACE(at);
    replace_file(path, with_bit_flipped(bytes, (8 * at) + (at % 8)));
    expect_rebuilt();
    replace_file(path, bytes.substr(0, at));
    expect_rebuilt();
  }
  ASSERT_THAT(disk.remove({path}), IsOk());
  expect_rebuilt();

  ASSERT_THAT(open().add(frames_between(10, 14)), IsOk());
  replace_file(path, disk.read(paths_ending(".index1").at(1)).value());
  expect_rebuilt();
}

TEST_F(ArchiveTest, AFailedReadIsNeverTakenForAbsence) {
  ASSERT_THAT(open().add(frames_between(0, 4)), IsOk());
  for (int failing = 0; failing < 4; ++failing) {
    BlockingArchive archive = open();
    store->set_script([reads = 0, failing](const StoreCall&) mutable {
      return reads++ == failing ? std::optional(ScriptedFault{absl::UnavailableError("no")})
                                : std::nullopt;
    });
    EXPECT_THAT(archive.count_found(0, 8), Fails(absl::StatusCode::kUnavailable, "no"));
    EXPECT_EQ(archive.count_found(0, 8).value(), 8);
  }
}

TEST_F(ArchiveTest, AReadThatWasSpoiltOnItsWayIsRepeated) {
  plant(frames_between(0, 1));
  const std::string path = paths_ending(".log").front();
  const std::string bytes = disk.read(path).value();
  BlockingArchive archive = open();
  store->set_script([&, reads = 0](const StoreCall&) mutable {
    replace_file(path, reads++ == 0 ? with_bit_flipped(bytes, 400) : bytes);
    return std::nullopt;
  });
  EXPECT_EQ(archive.count_found(0, 2).value(), 2);
}

TEST_F(ArchiveTest, AListingThatMissesAMergeIsRepeated) {
  plant(frames_between(2, 3));
  store->set_script([&, lists = 0](const StoreCall& call) mutable {
    if (call.kind == Kind::kList && ++lists == 2) plant(frames_between(0, 2));
    return std::nullopt;
  });
  EXPECT_THAT(open().ranges(), ElementsAre(OffsetRange{0, 6}));
}

TEST_F(ArchiveTest, ASegmentThatVanishesIsNotTakenForAbsence) {
  plant(frames_between(0, 1));
  BlockingArchive archive = open();
  remove_all();
  EXPECT_THAT(archive.count_found(0, 1), Fails(kArchiveDamage, "segments were removed"));
}

TEST_F(ArchiveTest, TwoFramesAtOneOffsetAreAnError) {
  const core::FramePtr other = frame_at(2, 2, 4, "another digest");
  const auto forks = Fails(kArchiveDamage, "two different frames at offset");
  plant(frames_between(0, 3));
  EXPECT_THAT(open().add({other}), forks);
  EXPECT_THAT(open().add({frame_at(3, 2, 4)}), forks);
  EXPECT_THAT(open().add({frame_at(4, 5, 7)}), forks);

  plant({other});
  EXPECT_THAT(open().read(), forks);
  EXPECT_THAT(open().add({}), forks);
  EXPECT_THAT(paths_ending(".log"), SizeIs(2));

  plant(frames_between(0, 2));
  EXPECT_THAT(BlockingArchive(store).refresh(), forks);
}

TEST_F(ArchiveTest, MergesGoOnAroundADamagedSegment) {
  plant(frames_between(0, 1));
  plant(frames_between(1, 2));
  const std::string path = paths_ending(".log").front();
  replace_file(path, with_bit_flipped(disk.read(path).value(), 400));
  BlockingArchive archive = open();
  EXPECT_THAT(archive.add(frames_between(2, 3)), Fails(kArchiveDamage, path));
  EXPECT_THAT(archive.add(frames_between(3, 4)), IsOk());
  EXPECT_THAT(paths_ending(".log"), ElementsAre(path, ::testing::_));
  EXPECT_EQ(bytes_of(archive.read(2).value()), bytes_of(frames_between(1, 4)));
}

TEST_F(ArchiveTest, AChangeFileThatIsSpoiltOnItsWayIsReadAgain) {
  pb::AppliedChanges changes;
  changes.add_steps()->mutable_transaction()->set_uuid("large");
  const core::NewFile file = core::encode_change_file(0, "0a", changes);
  ASSERT_THAT(disk.create(file.path, file.bytes), IsOk());
  pb::LogRecord record;
  record.set_applied_file(file.path);

  int spoilt_reads = 0;
  store->set_script([&](const StoreCall& /*call*/) {
    replace_file(file.path, spoilt_reads-- > 0 ? file.bytes.substr(1) : file.bytes);
    return std::nullopt;
  });
  const auto read = [&] {
    io::BlockingLoop loop;
    const io::Files files(store, loop.post());
    return loop.finish(io::read_changes(files, record)).status();
  };
  spoilt_reads = io::kReadsBeforeDamage - 1;
  EXPECT_THAT(read(), IsOk());
  spoilt_reads = io::kReadsBeforeDamage;
  EXPECT_THAT(read(), Fails(kArchiveDamage, file.path));
}

}  // namespace
}  // namespace tiltyard::testing
