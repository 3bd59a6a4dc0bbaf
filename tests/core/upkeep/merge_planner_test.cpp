// Which fragments are merged, and when writers wait for that.
#include "core/upkeep/merge_planner.h"

#include <gmock/gmock.h>

#include "core/upkeep/back_pressure.h"

namespace tiltyard::testing {
namespace {

using core::UpkeepMode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Effort = core::MergePlanner::Effort;

class MergePlans : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kRowBytes = 16;

  /// Adds a fragment, after `edit` has seen it.
  void add(std::uint64_t rows, const std::function<void(pb::DataFragment&)>& edit = {}) {
    pb::DataFragment fragment;
    fragment.set_id(next_id_);
    fragment.set_physical_rows(rows);
    pb::DataFile& file = *fragment.add_files();
    file.set_path("f.lance");
    file.set_file_major_version(2);
    file.set_file_size_bytes(rows * kRowBytes);
    if (edit) edit(fragment);
    state_.fragments = state_.fragments.edited({{next_id_++, fragment}});
  }

  std::vector<std::uint32_t> plan(Effort effort,
                                  const core::MergePlanner::Exclusions& exclusions = {},
                                  UpkeepMode mode = UpkeepMode::kOn) {
    planner_.follow(std::make_shared<const core::TableState>(state_), mode);
    return planner_.plan(effort, exclusions);
  }

  /// Returns the rows that it rewrote.
  std::uint64_t merge(const std::vector<std::uint32_t>& ids) {
    std::uint64_t rows = 0;
    core::FragmentEdits edits;
    for (const std::uint32_t id : ids) {
      rows += state_.fragments.find(id).value().physical_rows();
      edits[id] = std::nullopt;
    }
    state_.fragments = state_.fragments.edited(edits);
    if (rows > 0) add(rows);
    return rows;
  }

  core::TableState state_;
  std::uint32_t next_id_ = 0;
  core::MergePlanner planner_{core::UpkeepTuning()};
};

TEST_F(MergePlans, KeepFragmentsFewAndRewriteARowAFewTimes) {
  constexpr std::uint64_t kVersions = 4000;
  constexpr std::uint64_t kRows = 64;
  std::uint64_t rewritten = 0;
  std::size_t most = 0;
  for (std::uint64_t i = 0; i < kVersions; ++i) {
    add(kRows);
    most = std::max(most, state_.fragments.size());
    rewritten += merge(plan(Effort::kRoutine));
  }
  EXPECT_LE(most, 64);
  EXPECT_LE(rewritten, 4 * kVersions * kRows);
  merge(plan(Effort::kThorough));
  EXPECT_LE(state_.fragments.size(), 3);
  EXPECT_THAT(plan(Effort::kThorough), IsEmpty());
}

TEST_F(MergePlans, LeaveALargeFragmentAloneUntilItIsWorn) {
  add(1'000'000);
  add(1);
  EXPECT_THAT(plan(Effort::kThorough), IsEmpty());
  pb::DataFragment worn = state_.fragments.find(0).value();
  worn.mutable_deletion_file()->set_num_deleted_rows(100'000);
  state_.fragments = state_.fragments.edited({{0, worn}});
  EXPECT_THAT(plan(Effort::kThorough), ElementsAre(0, 1));
}

TEST_F(MergePlans, AreBoundedInFragmentsAndInBytes) {
  for (int i = 0; i < 40; ++i) add(500'000);
  EXPECT_THAT(plan(Effort::kRoutine), SizeIs(8));
  for (int i = 0; i < 5000; ++i) add(1);
  EXPECT_THAT(plan(Effort::kRoutine), SizeIs(core::UpkeepTuning().most_merged));
}

TEST_F(MergePlans, PassOverWhatIsNotTheirsToMerge) {
  for (int i = 0; i < 5; ++i) add(1);
  add(1, [](pb::DataFragment& it) { it.mutable_files(0)->set_base_id(1); });
  add(1, [](pb::DataFragment& it) { it.add_overlays(); });
  add(1, [](pb::DataFragment& it) { it.mutable_external_row_ids(); });
  add(1, [](pb::DataFragment& it) { it.mutable_files(0)->set_file_major_version(0); });
  for (int i = 0; i < 2; ++i)
    add(1, [](pb::DataFragment& it) { it.mutable_files(0)->set_path("f-rows.lance"); });

  EXPECT_THAT(plan(Effort::kThorough, {}, UpkeepMode::kOff), IsEmpty());
  EXPECT_THAT(plan(Effort::kThorough, {}, UpkeepMode::kUnset), ElementsAre(9, 10));
  EXPECT_THAT(plan(Effort::kThorough, {.indexed = {3}, .held_below = 2}), ElementsAre(2, 4, 9, 10));
  planner_.set_aside(0);
  EXPECT_THAT(plan(Effort::kThorough), ElementsAre(1, 2, 3, 4, 9, 10));
}

TEST(BackPressure, LetsWritersInBetweenPausesHoweverFarBehindUpkeepIs) {
  using core::Instant;
  core::BackPressure pressure(Instant(100));
  EXPECT_EQ(pressure.update(false, Instant(0)), std::nullopt);
  EXPECT_EQ(pressure.update(true, Instant(10)), Instant(110));
  EXPECT_EQ(pressure.update(true, Instant(109)), std::nullopt);
  EXPECT_EQ(pressure.update(true, Instant(134)), std::nullopt);
  EXPECT_EQ(pressure.update(true, Instant(135)), Instant(235));
  EXPECT_EQ(pressure.update(false, Instant(143)), Instant(143));
  EXPECT_EQ(pressure.next_pause_at(), Instant(145));
}

}  // namespace
}  // namespace tiltyard::testing
