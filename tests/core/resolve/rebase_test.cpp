// Changes carried over what they missed: rewrites in both directions, and the history's bounds.
#include <algorithm>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>

#include "tests/core/resolve/small_table.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using T = Transaction;

/// The first twenty rows, less `gone`, and then `added`.
Values first_rows_but(const Values& gone, const Values& added = {}) {
  Values values(20);
  std::iota(values.begin(), values.end(), 0);
  std::erase_if(values, [&](int value) { return std::ranges::count(gone, value) > 0; });
  values.insert(values.end(), added.begin(), added.end());
  return values;
}

TEST(Rebase, ALateCompactionTakesOnTheDeletions) {
  SmallTable table;
  const T compaction = table.compaction({0, 1});
  table.commit(T::delete_rows(1, {{0, 3}}));
  table.commit(T::delete_rows(1, {{1, 0}}));
  EXPECT_TRUE(table.commit(compaction).crossed_compaction);
  EXPECT_EQ(table.deleted(2), (Bitmap{3, 10}));
  EXPECT_EQ(sorted_values(table.scan()), first_rows_but({3, 10}));
}

TEST(Rebase, ALateCompactionOfRowsThatAreAllGoneLeavesNoFragment) {
  SmallTable table;
  const T compaction = table.compaction({0});
  pb::Delete removal;
  removal.add_deleted_fragment_ids(0);
  table.commit({1, removal});
  EXPECT_TRUE(table.commit(compaction).committed());
  EXPECT_EQ(table.head()->fragments.ids(), Bitmap{1});
  // The row went with its fragment, so there is nothing left to follow.
  EXPECT_TRUE(table.commit(T::delete_rows(1, {{0, 4}})).committed());
  EXPECT_EQ(table.scan().size(), 10);
}

TEST(Rebase, ADeleteFollowsItsRowThroughTwoRewrites) {
  SmallTable table;
  table.commit(table.compaction({0, 1}));
  table.commit(T::delete_rows(2, {{2, 0}}));
  table.commit(table.compaction({2}));
  EXPECT_TRUE(table.commit(T::delete_rows(1, {{0, 0}, {1, 2}})).crossed_compaction);
  EXPECT_EQ(table.deleted(3), Bitmap{11});
  EXPECT_EQ(sorted_values(table.scan()), first_rows_but({0, 12}));
}

TEST(Rebase, AMovedRowMeetsWhatTookItAtItsNewAddress) {
  SmallTable table;
  table.commit(table.compaction({0, 1}));
  table.commit(T::update_rows(2, {{2, 12}}, {fragment_of({50})}));
  const Outcome outcome = table.commit(T::update_rows(1, {{1, 2}}, {fragment_of({51})}));
  EXPECT_THAT(outcome.message, HasSubstr("version 3 (Update) updated row 2:12"));
}

TEST(Rebase, ASortingRewriteIsFollowedByItsSources) {
  for (const bool rewrite_first : {false, true}) {
    SmallTable table;
    T sort = T::rewrite(
        1, {{{table.fragment(0)}, {fragment_of({9, 8, 7, 6}), fragment_of({5, 4, 3, 2, 1, 0})}}});
    auto& sources = sort.intent().row_sources.emplace_back();
    for (std::uint32_t offset = 10; offset-- > 0;) sources.push_back({0, offset});
    const T deletion = T::delete_rows(1, {{0, 1}, {0, 8}});
    table.commit_together(rewrite_first ? std::vector{sort, deletion}
                                        : std::vector{deletion, sort});
    EXPECT_EQ(table.head()->fragments.ids(), (Bitmap{1, 2, 3}));
    EXPECT_EQ(sorted_values(table.scan()), first_rows_but({1, 8}));
  }
}

TEST(Rebase, AnUpdateKeepsItsRowIdOnEitherSideOfACompaction) {
  for (const bool rewrite_first : {false, true}) {
    SmallTable table(/*stable_row_ids=*/true);
    Fragment moved = fragment_of({50});
    keep_row_ids(moved, {12});
    const T update = T::update_rows(1, {{1, 2}}, {moved});
    const T rewrite = table.compaction({0, 1});
    table.commit_together(rewrite_first ? std::vector{rewrite, update}
                                        : std::vector{update, rewrite});
    EXPECT_EQ(table.version(), 3);
    EXPECT_EQ(sorted_values(table.scan()), first_rows_but({12}, {50}));
    for (const ScannedRow& row : table.scan()) {
      const int updated_at = rewrite_first ? 3 : 2;
      EXPECT_EQ(row.id, row.value == 50 ? 12 : row.value);
      EXPECT_EQ(row.created, 1);
      EXPECT_EQ(row.updated, row.value == 50 ? updated_at : 1);
    }
  }
}

TEST(Rebase, AStagedDeletionFileCountsOnlyForWhatItAdds) {
  SmallTable table;
  table.commit(T::delete_rows(1, {{0, 0}}));
  pb::Delete deletion;
  *deletion.add_updated_fragments() = table.with_deletions(table.fragment(0), {0, 2});
  table.commit(T::update_rows(2, {{0, 1}}, {fragment_of({50})}));
  EXPECT_TRUE(table.commit({2, deletion}).committed());
  EXPECT_EQ(table.deleted(0), (Bitmap{0, 1, 2}));
}

TEST(Rebase, AReservedIdServesOnce) {
  SmallTable table;
  EXPECT_EQ(table.commit(T::reserve_fragments(1, 1)).reserved, (FragmentRange{2, 1}));
  const auto numbered = [](std::uint64_t id) {
    Fragment fragment = fragment_of({50});
    fragment.set_id(id);
    return T::append(2, {fragment});
  };
  EXPECT_THAT(table.commit(numbered(3)).message, HasSubstr("never reserved"));
  EXPECT_THAT(table.commit(numbered(2)).new_fragment_ids, ElementsAre(2));
  EXPECT_THAT(table.commit(numbered(2)).message, HasSubstr("in use"));
  table.commit(T::delete_rows(3, {{2, 0}}));
  EXPECT_THAT(table.commit(numbered(2)).message, HasSubstr("used fragment id 2"));
}

class HistoryOfChanges : public ::testing::Test {
 protected:
  static Change deleting(std::uint32_t fragment) {
    Change change{.rows = {{fragment, {0}}}};
    change.transaction.mutable_deletion();
    return change;
  }

  /// Versions 1 to 5: Deletes from fragments 0, 1 and 0, two Appends, and a Project.
  HistoryOfChanges() {
    Change append;
    append.transaction.mutable_append();
    Change project;
    project.transaction.mutable_project();
    const std::vector<std::vector<Change>> versions = {
        {deleting(0)}, {deleting(1)}, {deleting(0)}, {append, append}, {project}};
    for (std::size_t i = 0; i < versions.size(); ++i) {
      History::Record record{.link = {.version = i + 1}};
      for (const Change& change : versions[i]) record.add(change);
      history.push_newest(record);
    }
  }

  std::vector<std::uint64_t> versions_concerning(const Change& mine, std::uint64_t from) const {
    const auto entries = history.concerning(mine, {from, 0});
    std::vector<std::uint64_t> versions(entries.size());
    std::ranges::transform(entries, versions.begin(),
                           [](auto& entry) { return entry.position.version; });
    return versions;
  }

  History history;
};

TEST_F(HistoryOfChanges, OffersOnlyWhatCouldConcernAChange) {
  Change mine = deleting(0);
  EXPECT_THAT(versions_concerning(mine, 1), ElementsAre(1, 3, 5));
  EXPECT_THAT(versions_concerning(mine, 2), ElementsAre(3, 5));
  mine.keys.emplace();
  EXPECT_THAT(versions_concerning(mine, 2), ElementsAre(3, 4, 5));
  mine.transaction.mutable_merge();
  EXPECT_THAT(versions_concerning(mine, 2), ElementsAre(2, 3, 4, 5));
}

TEST_F(HistoryOfChanges, ForgetsFromEitherEnd) {
  history.trim(/*keep_from=*/2, /*max_versions=*/0, /*max_bytes=*/0);
  EXPECT_FALSE(history.reaches(1));
  EXPECT_TRUE(history.reaches(2));
  history.truncate({4, 0});
  EXPECT_EQ(history.newest().link.version, 3);
  EXPECT_THAT(versions_concerning(deleting(0), 1), ElementsAre(3));
}

TEST_F(HistoryOfChanges, NothingIsRebasedOverAnIllegibleVersion) {
  history.push_newest({.link = {.version = 6}, .legible = false});
  EXPECT_FALSE(history.reaches(5));
  EXPECT_TRUE(history.reaches(6));
}

}  // namespace
}  // namespace tiltyard::core
