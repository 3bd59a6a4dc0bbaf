#include "core/publish/put_verdict.h"

#include <vector>

#include <gtest/gtest.h>

#include "core/log/stored_version.h"
#include "tests/support/log_frames.h"

namespace tiltyard::core {
namespace {

/// A frame of one record, of another attempt than `frame_at` gives.
FramePtr frame_after(const FramePtr& previous, std::uint64_t version) {
  std::vector<pb::LogRecord> records(1);
  records[0].set_version(version);
  records[0].mutable_frame()->set_group("rival " + std::to_string(version));
  *records[0].mutable_frame()->mutable_previous() = previous->marker();
  return std::make_shared<const Frame>(Frame::make(previous->end_offset(), 0, std::move(records)));
}

class VerdictOnVersionEight : public ::testing::Test {
 protected:
  PutVerdict given(const std::vector<FramePtr>& frames) const {
    return verdict_on(*ours, {frames, frames.back()->marker()});
  }

  const FramePtr base = testing::frame_at(0, 5, 7);
  const FramePtr ours = testing::frame_at(5, 1, 8);
};

TEST_F(VerdictOnVersionEight, IsCommittedIfAnyMarkerNamesIt) {
  EXPECT_EQ(given({ours}), PutVerdict::kCommitted);
  EXPECT_EQ(given({frame_after(ours, 12)}), PutVerdict::kCommitted);
  EXPECT_EQ(verdict_on(*ours, {{}, ours->marker()}), PutVerdict::kCommitted);
}

TEST_F(VerdictOnVersionEight, IsLostIfTheChainLeavesNoRoomForIt) {
  EXPECT_EQ(given({frame_after(base, 8)}), PutVerdict::kLost);
  EXPECT_EQ(given({frame_after(base, 12)}), PutVerdict::kLost);
  EXPECT_EQ(given({frame_after(frame_after(base, 12), 13)}), PutVerdict::kLost);
  EXPECT_EQ(verdict_on(*ours, {{}, base->marker()}), PutVerdict::kLost);
}

TEST_F(VerdictOnVersionEight, IsUnknownWhereTheChainIsCut) {
  EXPECT_EQ(given({frame_after(frame_after(ours, 12), 13)}), PutVerdict::kUnknown);
  EXPECT_EQ(given({frame_after(frame_after(frame_after(base, 8), 12), 13)}), PutVerdict::kUnknown);
  EXPECT_EQ(verdict_on(*ours, {{}, base->marker(), true}), PutVerdict::kUnknown);
}

TEST(Chain, AVersionThatErasedTheMarkerDoesNotVouchForAStray) {
  const auto version_with = [](std::uint64_t number, const std::string& file) {
    pb::DataFragment fragment;
    fragment.add_files()->set_path(file);
    fragment.mutable_files(0)->add_fields(0);
    TableState state{.fragments = FragmentList().edited({{0, fragment}})};
    state.header.set_version(number);
    state.header.add_fields()->set_name("id");
    return StoredVersion{.state = std::make_shared<const TableState>(std::move(state))};
  };
  StoredVersion erasing = version_with(9, "real.lance");
  erasing.transaction.emplace()
      .mutable_update_config()
      ->mutable_table_metadata_updates()
      ->set_replace(true);
  EXPECT_TRUE(erasing.follows(version_with(8, "real.lance")));
  EXPECT_FALSE(erasing.follows(version_with(8, "stray.lance")));
}

}  // namespace
}  // namespace tiltyard::core
