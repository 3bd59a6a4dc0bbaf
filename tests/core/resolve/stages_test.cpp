// Staging areas, from the first stage to the version that they commit as.
#include "core/staging_area/stages.h"

#include <set>
#include <sstream>
#include <vector>

#include <gmock/gmock.h>

#include "core/format/paths.h"
#include "core/table/manifest_file.h"
#include "tests/core/resolve/random_writes.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using testing::Fails;
using ::testing::HasSubstr;
using testing::IsOk;
using ::testing::UnorderedElementsAre;
using T = Transaction;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

class Staging : public ::testing::Test {
 protected:
  absl::StatusOr<StagedWrite> stage(T transaction) {
    return stages.add(std::move(transaction), table.deletion_reader());
  }
  Version view() const { return stages.view().state->version(); }
  Outcome commit() {
    table.queue(stages);
    return table.run().back();
  }
  static std::string path_of(const Fragment& fragment) {
    return "data/" + fragment.files(0).path();
  }

  SmallTable table;
  Stages stages{table.head(), "seed"};
};

TEST_F(Staging, AStagedWriteSaysHowTheViewChanged) {
  EXPECT_EQ(view(), table.head()->version());
  ASSERT_THAT(stage(T::append(1, {fragment_of({50}), fragment_of({51, 52})})), IsOk());
  const T update = T::update_rows(view(), {{0, 1}, {2, 0}}, {fragment_of({53})});
  const StagedWrite write = stage(update).value();

  EXPECT_EQ(write.transaction, update);
  EXPECT_THAT((std::ostringstream() << write).str(),
              ::testing::EndsWith("new fragments [0, 4], removed fragments [2]"));
  StagedWrite copy = write;
  EXPECT_EQ(copy, write);
  copy.new_fragments[0].clear_deletion_file();
  EXPECT_NE(copy, write);

  const FragmentList& fragments = stages.view().state->fragments;
  EXPECT_EQ(fragments.ids(), (Bitmap{0, 1, 3, 4}));
  EXPECT_TRUE(same(fragments.find(0).value(), write.new_fragments[0]));
  EXPECT_EQ(fragments.totals().physical_rows - fragments.totals().deleted_rows, 22);
}

TEST_F(Staging, AnOverwriteRemovesEveryFragmentAndStandsAlone) {
  const StagedWrite write = stage(T::overwrite(1, schema_of({0, 1}), {fragment_of({50})})).value();
  EXPECT_THAT(write.removed_fragment_ids, ElementsAre(0, 1));
  EXPECT_THAT(stage(T::delete_rows(view(), {{2, 0}})), Fails(kInvalid, "a version of its own"));
  EXPECT_THAT(stage(T::delete_rows(1, {{0, 0}})), Fails(kInvalid, "a version of its own"));
  table.commit(T::append(1, {fragment_of({60})}));
  EXPECT_THAT(commit().new_fragment_ids, ElementsAre(3));
  EXPECT_THAT(sorted_values(table.scan()), ElementsAre(50));
}

TEST_F(Staging, WhatCannotShareTheVersionIsRefusedAndChangesNothing) {
  const T first = T::append(1, {fragment_of({50})}).set_tag("a");
  ASSERT_THAT(stage(first), IsOk());
  const Version before = view();
  Fragment in_place = table.fragment(0);
  *in_place.mutable_files(0) = column_file({0, 1});
  Fragment numbered = fragment_of({51});
  numbered.set_id(2);
  const std::vector<std::pair<T, const char*>> refusals = {
      {T::overwrite(before, schema_of({0}), {}), "a version of its own"},
      {T::update_columns(before, {in_place}), "a version of its own"},
      {T::project(before, schema_of({0})), "Project cannot be staged"},
      {T::append(before, {numbered}), "its id must be 0"},
      {T::append(before, {}).set_tag("b"), "different tags"},
      {first, "given twice"},
      {T(before, first.operation()), "in an earlier stage"},
      {T::append(2, {}), "neither the pinned one"},
      {T::append({1, 77}, {}), "neither the pinned one"},
      {T::delete_rows(1, {{2, 0}}), "has no fragment 2"},
      {T::delete_rows(before, {{2, 1}}), "there is no row 2:1"}};
  for (const auto& [transaction, message] : refusals) {
    EXPECT_THAT(stage(transaction), Fails(kInvalid, message));
    EXPECT_EQ(view(), before);
  }
  EXPECT_TRUE(commit().committed());
  EXPECT_EQ(table.head()->header.tag(), "a");
  EXPECT_EQ(table.scan().size(), 21);
}

TEST_F(Staging, AStageIsCheckedAgainstThoseThatItDidNotSee) {
  ASSERT_THAT(stage(T::update_rows(1, {{0, 1}}, {fragment_of({50})})), IsOk());
  ASSERT_THAT(stage(T::delete_rows(1, {{0, 2}})), IsOk());
  EXPECT_THAT(stage(T::delete_rows(1, {{0, 2}, {0, 3}})), IsOk());
  EXPECT_THAT(
      stage(T::update_rows(1, {{0, 1}}, {fragment_of({51})})),
      Fails(absl::StatusCode::kAborted, "stage 1 (Update), which the transaction did not see"));

  T upsert = T::update_rows(1, {}, {fragment_of({99})});
  upsert.intent().inserted_keys = {.field_ids = {0}, .keys = {{std::int64_t{99}}}};
  EXPECT_THAT(stage(upsert), Fails(absl::StatusCode::kAborted, "which keys"));
  EXPECT_THAT(stage(upsert.set_read_version(view())), IsOk());
  EXPECT_TRUE(commit().committed());
  EXPECT_EQ(table.deleted(0), (Bitmap{1, 2, 3}));
}

TEST_F(Staging, RollingBackForgetsLaterStagesAndTheirViews) {
  ASSERT_THAT(stage(T::append(1, {fragment_of({50, 51})})), IsOk());
  const Version savepoint = view();
  ASSERT_THAT(stage(T::update_rows(savepoint, {{2, 0}}, {fragment_of({52})})), IsOk());
  const View forgotten = stages.view();
  ASSERT_THAT(stages.roll_back(savepoint), IsOk());
  ASSERT_THAT(stage(T::update_rows(savepoint, {{2, 1}}, {fragment_of({53})})), IsOk());

  // Its fragment 3 is not the one that now has that id.
  const Version gone = forgotten.state->version();
  EXPECT_THAT(stage(T::delete_rows(gone, {{3, 0}})), Fails(kInvalid, "nor a view"));
  EXPECT_THAT(stages.roll_back(gone), Fails(kInvalid, "nor a view"));
  EXPECT_EQ(table.scan(forgotten).back().value, 52);
  EXPECT_TRUE(commit().committed());
  const Values values = sorted_values(table.scan());
  EXPECT_THAT(Values(values.begin() + 20, values.end()), ElementsAre(50, 53));
}

TEST_F(Staging, OneConflictKeepsEveryStageOut) {
  ASSERT_THAT(stage(T::append(1, {fragment_of({50})})), IsOk());
  ASSERT_THAT(stage(T::update_rows(view(), {{2, 0}, {0, 1}}, {fragment_of({51})})), IsOk());
  table.queue({T::delete_rows(1, {{0, 1}})});
  EXPECT_THAT(commit().message, HasSubstr("version 2 (Delete) deleted row 0:1"));
  EXPECT_EQ(table.scan().size(), 19);
}

TEST_F(Staging, AProvisionalIdIsNotMistakenForAnothersFragment) {
  ASSERT_THAT(stage(T::append(1, {fragment_of({50, 51})})), IsOk());
  ASSERT_THAT(stage(T::update_rows(view(), {{2, 0}, {1, 9}}, {fragment_of({52})})), IsOk());
  table.commit(T::append(1, {fragment_of({60, 61})}));
  table.commit(T::update_rows(2, {{2, 0}}, {fragment_of({62})}));
  table.commit(table.compaction({1, 2}));
  EXPECT_THAT(commit().new_fragment_ids, ElementsAre(5, 6));
  const Values values = sorted_values(table.scan());
  EXPECT_THAT(Values(values.begin() + 18, values.end()), ElementsAre(18, 51, 52, 61, 62));
}

TEST_F(Staging, ListsOnlyFilesThatNoVersionNeeds) {
  const Fragment kept = fragment_of({50});
  const Fragment dropped = fragment_of({51});
  pb::Delete deletion;
  *deletion.add_updated_fragments() = table.with_deletions(table.fragment(0), {1});
  const std::string staged = deletion_path({}, deletion.updated_fragments(0)).value();
  ASSERT_THAT(stage(T::append(1, {kept})), IsOk());
  ASSERT_THAT(stage({view(), deletion}), IsOk());
  const Version savepoint = view();
  Fragment live = table.fragment(1);
  live.clear_id();
  ASSERT_THAT(stage(T::append(1, {dropped, live})), IsOk());
  ASSERT_THAT(stages.roll_back(savepoint), IsOk());

  stages.track_file("view");
  EXPECT_THAT(stages.unused_files(Stages::CommitState::kNotCommitted, *table.head()),
              UnorderedElementsAre(path_of(kept), path_of(dropped), staged, "view"));
  const auto leftovers = UnorderedElementsAre(path_of(dropped), staged, "view");
  EXPECT_THAT(stages.unused_files(Stages::CommitState::kMaybeCommitted, *table.head()), leftovers);
  table.commit(T::append(1, {kept}));
  EXPECT_THAT(stages.unused_files(Stages::CommitState::kNotCommitted, *table.head()), leftovers);
}

TEST_F(Staging, OnlyAViewWithStagesNeedsFilesOfItsOwn) {
  EXPECT_FALSE(detached_manifest(stages.view()).has_value());
  ASSERT_THAT(stage(T::delete_rows(1, {{0, 1}, {1, 1}})), IsOk());
  ASSERT_THAT(stage(T::delete_rows(1, {{0, 2}})), IsOk());
  EXPECT_EQ(unstored_files(stages.view()).size(), 2);
  EXPECT_EQ(
      parse_manifest_file(detached_manifest(stages.view()).value().bytes).value().state->version(),
      view());
}

void stage_and_compare(std::uint32_t seed, bool stable_row_ids, bool overtaken) {
  RandomWrites random(seed);
  SmallTable table(stable_row_ids);
  table.commit(random.next(*table.head(), table.scan()).transaction);
  Stages stages(table.head(), "seed");
  // It takes the ids that the stages think they have.
  const RandomWrite rival = random.append(*table.head());

  const Values pinned = sorted_values(table.scan());
  std::set<int> model(pinned.begin(), pinned.end());
  for (int i = 0; i < 8; ++i) {
    const RandomWrite write = random.next(*stages.view().state, table.scan(stages.view()));
    ASSERT_THAT(stages.add(write.transaction, table.deletion_reader()), IsOk());
    write.apply_to(model);
    ASSERT_THAT(sorted_values(table.scan(stages.view())), ElementsAreArray(model));
  }

  if (overtaken) {
    table.commit(table.compaction({0, 1}));
    table.queue({rival.transaction});
    rival.apply_to(model);
  }
  const std::uint64_t version = table.version() + 1;
  table.queue(stages);
  for (const Outcome& outcome : table.run()) ASSERT_EQ(outcome.version, version) << outcome;
  EXPECT_THAT(sorted_values(table.scan()), ElementsAreArray(model));
  if (!overtaken) {
    EXPECT_EQ(table.scan(), table.scan(stages.view()));
  } else if (stable_row_ids) {
    // Rows were made in the order of their ids, and keep those however often they move.
    for (const ScannedRow& row : table.scan())
      EXPECT_EQ(row.id, row.value % RandomWrites::kGeneration);
  }
}

TEST(StagingAtRandom, TheViewHoldsTheRowsThatAreCommitted) {
  for (std::uint32_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    stage_and_compare(seed, /*stable_row_ids=*/seed % 2 == 1, /*overtaken=*/seed % 4 > 1);
  }
}

}  // namespace
}  // namespace tiltyard::core
