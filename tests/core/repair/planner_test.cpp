#include "core/repair/planner.h"

#include <random>

#include <gmock/gmock.h>

#include "core/log/lost_uuids.h"
#include "core/log/marker.h"
#include "tests/support/log_frames.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Loss = Repair::Loss;
using Resubmission = Repair::Loss::Resubmission;

/// A log in which version v has offsets 2v - 2 and 2v - 1.
class Planning : public ::testing::Test {
 protected:
  Planning() {
    for (std::uint64_t version = 1; version <= 6; ++version) frames_.push_back(frame_of(version));
  }

  FramePtr frame_of(std::uint64_t version, const std::string& group = "group") const {
    std::vector<pb::LogRecord> records =
        testing::frame_at(2 * (version - 1), 2, version, std::string(16, 'd'))->records;
    pb::FrameHeader& header = *records.front().mutable_frame();
    header.set_group(group + std::to_string(version));
    if (version > 1) *header.mutable_previous() = frames_.at(version - 2)->marker();
    return std::make_shared<const Frame>(Frame::make(2 * (version - 1), 0, records));
  }

  static std::vector<FrameView> views_of(std::span<const FramePtr> frames) {
    std::vector<FrameView> views;
    for (const FramePtr& frame : frames) views.push_back(expect_frame(frame->bytes).value());
    return views;
  }

  Segment segment_of(std::uint64_t first, std::uint64_t last) const {
    return encode_segment(views_of(std::span(frames_).subspan(first - 1, last - first + 1)))
        .value();
  }

  /// Where a version's frame starts in a segment that starts with version 1.
  std::size_t position_of(std::uint64_t version) const {
    return version == 1 ? kSegmentHeader.size() : segment_of(1, version - 1).bytes.size();
  }

  static VersionPtr manifest(std::uint64_t number, const pb::LogMarker& marker, FramePtr frame) {
    TableState state;
    state.header.set_version(number);
    StoredVersion version{std::make_shared<const TableState>(state), marker, std::move(frame)};
    if (!version.frame) version.transaction.emplace().mutable_append();
    return std::make_shared<const StoredVersion>(std::move(version));
  }
  static VersionPtr manifest(const FramePtr& frame) {
    return manifest(frame->version(), frame->marker(), frame);
  }

  /// `older` are the manifests that are left below the head, which is version 6.
  RepairPlan plan(const std::vector<VersionPtr>& older = {}) const {
    RepairPlanner planner(archive_);
    planner.add_version(manifest(frames_.back()));
    for (const VersionPtr& version : older) planner.add_version(version);
    return planner.plan({}, "fresh").value();
  }

  void archive(const Segment& segment) {
    ASSERT_THAT(archive_.add_sound(segment.name, segment.bytes), testing::IsOk());
  }
  void archive_damaged(const Segment& segment, const std::string& index = "") {
    ASSERT_THAT(archive_.add_damaged(segment.name, segment.bytes, index), testing::IsOk());
  }

  /// The offsets, of those from 0 to 12, whose uuids the plan would refuse.
  static std::vector<std::uint64_t> refused_by(const RepairPlan& plan) {
    LostUuids lost;
    lost.add(decode_lost_uuids(encode_lost_uuids(plan.lost_uuids).bytes));
    std::vector<std::uint64_t> offsets;
    for (std::uint64_t offset = 0; offset <= 12; ++offset) {
      if (lost.may_hold(testing::uuid_at(offset))) offsets.push_back(offset);
    }
    return offsets;
  }

  static std::vector<OffsetRange> written_by(const RepairPlan& plan) {
    std::vector<OffsetRange> ranges;
    for (const auto& [name, bytes] : plan.segments) {
      EXPECT_THAT(split_segment(name, bytes), testing::IsOk());
      ranges.push_back({name.first, name.end});
    }
    return ranges;
  }

  std::vector<FramePtr> frames_;
  ArchiveSurvey archive_;
};

TEST_F(Planning, AnyOneDamagedByteLosesOneFrameAndNoUuid) {
  for (std::size_t at = position_of(3); at < position_of(4); ++at) {
    for (const int bits : {0x01, 0x80, 0xFF}) {
      SCOPED_TRACE(absl::StrFormat("byte %d, bits %x", at, bits));
      Segment segment = segment_of(1, 6);
      segment.bytes[at] = static_cast<char>(segment.bytes[at] ^ bits);
      ASSERT_FALSE(archive_.add_sound(segment.name, segment.bytes).ok());
      archive_damaged(segment);
      const RepairPlan planned = plan();
      ASSERT_THAT(written_by(planned), ElementsAre(OffsetRange{0, 4}, OffsetRange{6, 12}));
      ASSERT_THAT(planned.losses, ElementsAre(Loss{4, 6, 3, 3, Resubmission::kUnknown}));
      ASSERT_THAT(refused_by(planned), ElementsAre(4, 5));
      ASSERT_FALSE(planned.needs_version);
    }
  }
}

TEST_F(Planning, WideDamageKeepsTheUuidsThatItsIndexOrItsBytesStillShow) {
  Segment segment = segment_of(1, 6);
  const std::string index = SegmentIndex(segment.name).build(views_of(frames_), 100).value();
  const std::size_t second_record = segment.bytes.find(testing::uuid_at(7)) - 3;
  std::fill(&segment.bytes[position_of(3)], &segment.bytes[second_record], '\0');

  archive_damaged(segment);
  EXPECT_THAT(plan().losses, ElementsAre(Loss{4, 8, 3, 4, Resubmission::kMayCommitAgain}));
  EXPECT_THAT(refused_by(plan()), ElementsAre(7));
  archive_damaged(segment, index);
  EXPECT_THAT(plan().losses, ElementsAre(Loss{4, 8, 3, 4, Resubmission::kUnknown}));
  EXPECT_THAT(refused_by(plan()), ElementsAre(4, 5, 6, 7));
}

TEST_F(Planning, AManifestGivesAFrameBackOnlyIfTheChainNamesIt) {
  Segment segment = segment_of(1, 4);
  std::fill(&segment.bytes[position_of(3)], &segment.bytes.back(), '\0');
  archive_damaged(segment);
  archive(segment_of(5, 6));

  const RepairPlan whole = plan({manifest(frames_[3]), manifest(frames_[2])});
  EXPECT_THAT(whole.losses, IsEmpty());
  // In halves, since the damaged file holds the name of the whole.
  EXPECT_THAT(written_by(whole), ElementsAre(OffsetRange{0, 4}, OffsetRange{4, 8}));

  const RepairPlan stray = plan({manifest(frames_[3]), manifest(frame_of(3, "stray"))});
  EXPECT_THAT(written_by(stray), ElementsAre(OffsetRange{0, 4}, OffsetRange{6, 8}));
  EXPECT_THAT(stray.losses, ElementsAre(Loss{4, 6, 3, 3, Resubmission::kMayCommitAgain}));

  const RepairPlan cut = plan({manifest(frames_[2])});
  EXPECT_THAT(written_by(cut), ElementsAre(OffsetRange{0, 4}));
  EXPECT_THAT(refused_by(cut), ElementsAre(4, 5));
}

TEST_F(Planning, OfTwoFramesAtOneOffsetTheChainChooses) {
  const std::vector<FramePtr> stray = {frame_of(3, "stray")};
  const std::vector<Segment> forked = {segment_of(1, 3), encode_segment(views_of(stray)).value()};
  for (const Segment& segment : forked) archive(segment);
  archive(segment_of(4, 6));
  ASSERT_THAT(archive_.forks(), ElementsAre(OffsetRange{4, 6}));
  for (const Segment& segment : forked) archive_damaged(segment);

  const RepairPlan planned = plan();
  EXPECT_THAT(planned.losses, IsEmpty());
  ASSERT_THAT(written_by(planned), ElementsAre(OffsetRange{0, 2}, OffsetRange{2, 6}));
  EXPECT_EQ(planned.segments.back().bytes, segment_of(2, 3).bytes);
}

TEST_F(Planning, AGapThatWasThereAlreadyIsNoLoss) {
  archive(segment_of(1, 1));
  archive(segment_of(4, 6));
  EXPECT_THAT(plan().losses, IsEmpty());
  EXPECT_THAT(plan({manifest(frames_[2])}).refilled, ElementsAre(OffsetRange{4, 6}));
}

TEST_F(Planning, ALostTailThatNoMarkerShowsIsNotIssuedAgain) {
  archive(segment_of(1, 2));
  archive_damaged({segment_of(3, 6).name, ""});
  RepairPlanner planner(archive_);
  // Stock Lance has restored version 1, and cleanup has removed all else.
  planner.add_version(manifest(7, frames_[0]->marker(), nullptr));
  const RepairPlan planned = planner.plan({}, "fresh").value();
  EXPECT_TRUE(planned.needs_version);
  EXPECT_EQ(planned.tip.next_offset(), 12);
  EXPECT_EQ(planned.tip.version(), 6);
  EXPECT_EQ(planned.tip.epoch(), 4);
  EXPECT_THAT(planned.losses, ElementsAre(Loss{4, 12, 3, 6, Resubmission::kMayCommitAgain}));
}

TEST_F(Planning, AnUnreadableMarkerAboveMissingVersionsSkipsAllThatTheyCouldHold) {
  archive(segment_of(1, 6));
  TableState state;
  state.header.set_version(9);
  (*state.header.mutable_table_metadata())[kMarkerKey] = "garbage";
  const ManifestFile head{.state = std::make_shared<const TableState>(state)};
  RepairPlanner planner(archive_);
  planner.add_damaged_version(head, ManifestLog::of(head), /*is_news=*/true);
  const RepairPlan planned = planner.plan({}, "fresh").value();
  EXPECT_TRUE(planned.needs_version);
  EXPECT_THAT(planned.losses, ElementsAre(Loss{12, 12 + (2 * kMaxFrameRecords), 7, 8,
                                               Resubmission::kMayCommitAgain}));
}

TEST_F(Planning, RandomDamageNeverYieldsAFrameThatWasNotThere) {
  std::mt19937_64 random(1);
  std::vector<std::string> real;
  real.reserve(frames_.size());
  for (const FramePtr& frame : frames_) real.push_back(frame->bytes);
  std::size_t salvaged = 0;
  for (int round = 0; round < 500; ++round) {
    Segment segment = segment_of(1, 6);
    for (auto strikes = 1 + (random() % 3); strikes > 0 && !segment.bytes.empty(); --strikes) {
      const std::size_t at = random() % segment.bytes.size();
      const std::size_t removed = random() % 200;
      const std::size_t added = random() % 200;
      segment.bytes.replace(at, removed, added, static_cast<char>(random()));
    }
    const Salvage salvage = salvage_frames(segment.name, segment.bytes).value();
    for (const FramePtr& frame : salvage.frames) ASSERT_THAT(real, Contains(frame->bytes));
    salvaged += salvage.frames.size();
  }
  EXPECT_GT(salvaged, 1000);
}

}  // namespace
}  // namespace tiltyard::core
