// What an operation rewrites in place, and what that costs each segment.
#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

const FragmentIds kLive = {6, 7, 8, 9, 10};

Lineage example_lineage() {
  return Lineage::of(table_of(kLive, {reuse_entry(example_history())})).value();
}

TEST(RewrittenFields, AreThoseThatBothSidesStoreInDifferentFiles) {
  const auto after = [](const std::vector<pb::DataFile>& files) {
    return merge_rewritten_fields({fragment_of(1, {data_file("p", {0, 1})})},
                                  {fragment_of(1, files), whole_fragment(2, "new")});
  };
  EXPECT_EQ(after({data_file("p", {0, -2}), data_file("q", {1})}), (RewriteList{{1, {1}}}));
  EXPECT_EQ(after({data_file("r", {0, 1})}), (RewriteList{{1, {0, 1}}}));
  EXPECT_THAT(after({data_file("p", {0, 1}), data_file("q", {5})}), IsEmpty());
  EXPECT_THAT(after({data_file("p", {0, -2})}), IsEmpty());
}

TEST(RewrittenFields, FollowFromEachOperation) {
  const auto of = [](const std::string& text) {
    return rewritten_physical_columns(from_text<pb::Transaction>(text), example_schema(),
                                      {fragment_of(1, {data_file("p", {0, 1})})});
  };
  const std::string images = "updated_fragments { id: 3 } updated_fragments { id: 4 }";
  EXPECT_EQ(of("update {" + images + " fields_modified: 1 }"), (RewriteList{{3, {1}}, {4, {1}}}));
  EXPECT_THAT(of("update {" + images + "}"), IsEmpty());
  EXPECT_THAT(of("deletion {" + images + "}"), IsEmpty());
  EXPECT_EQ(of("merge { fragments { id: 1 files { path: 'r' fields: 1 } } }"),
            (RewriteList{{1, {1}}}));

  const auto replacing = [&](const std::string& fields) {
    return of("data_replacement { replacements { fragment_id: 1 new_file { fields: " + fields +
              " } } }");
  };
  EXPECT_EQ(replacing("[1, -2]"), (RewriteList{{1, {1}}}));
  EXPECT_EQ(replacing("[3]"), (RewriteList{{1, {2, 3}}}));
  EXPECT_EQ(replacing("[2]"), (RewriteList{{1, {2, 3, 4}}}));
  EXPECT_EQ(replacing("[2, 3]"), (RewriteList{{1, {2, 3}}}));
}

TEST(Pruning, GoesByExactField) {
  const auto pruned = [](const FragmentIds& fragments, const FieldIds& fields) {
    IndexList list = {segment("i", {1}, {{0, 1, 2}}), segment("j", {0}, {{0, 1, 2}}),
                      segment("k", {3}, {{1}}), segment("unknown", {1}, std::nullopt)};
    EXPECT_THAT(prune_updated_fields_from_indices(list, fragments, fields), IsOk());
    return bitmaps(list);
  };
  EXPECT_EQ(pruned({1}, {1}), "i{0,2} j{0,1,2} k{1} unknown?");
  EXPECT_EQ(pruned({1}, {}), "i{0,1,2} j{0,1,2} k{1} unknown?");
  EXPECT_EQ(pruned({1}, {2}), "i{0,1,2} j{0,1,2} k{1} unknown?");
  EXPECT_EQ(pruned({1}, {3}), "i{0,1,2} j{0,1,2} k{} unknown?");
}

TEST(Pruning, WarnsAndCountsCarriedFields) {
  IndexList list = {segment("i", {0, 1}, {{0, 1}})};
  list[0].add_covering_fields(1);
  EXPECT_THAT(prune_updated_fields_from_indices(list, {1, 7}, {1}).value(),
              ElementsAre(HasSubstr("lost its coverage of fragments {1}")));
  EXPECT_EQ(bitmaps(list), "i{0}");
}

TEST(Pruning, ChangesNothingIfABitmapIsDamaged) {
  IndexList list = {segment("i", {1}, {{0, 1}}), segment("j", {1}, {{0}})};
  list[1].set_fragment_bitmap("junk");
  EXPECT_THAT(prune_updated_fields_from_indices(list, {1}, {1}), Fails(kCorrupt, "index \"j\""));
  EXPECT_EQ(bitmaps({list[0]}), "i{0,1}");
}

TEST(Withdrawal, ReachesAPackedStructsChildOnlyWithALineage) {
  for (const auto& [lineage, expected] :
       {std::pair(example_lineage(), "i{10}"), std::pair(Lineage::unwalkable(), "i{10}"),
        std::pair(Lineage(), "i{6,10}")}) {
    IndexList list = {segment("i", {3}, {{6, 10}})};
    ASSERT_THAT(withdraw_in_place_rewrites(list, {{6, {2}}}, example_schema(), kLive, lineage),
                IsOk());
    EXPECT_EQ(bitmaps(list), expected);
  }
}

TEST(Withdrawal, OfNothingLeavesRetiredFragments) {
  IndexList list = {segment("i", {1}, {{1, 6}})};
  ASSERT_THAT(withdraw_in_place_rewrites(list, {}, example_schema(), kLive, Lineage::unwalkable()),
              IsOk());
  EXPECT_EQ(bitmaps(list), "i{1,6}");
}

TEST(Withdrawal, FollowsTheLineage) {
  struct Case {
    std::vector<std::optional<FragmentIds>> segments;
    RewrittenFields rewritten;
    const char* expected;
    bool walkable = true;
  };
  using Ids = FragmentIds;
  const std::vector<Case> cases = {
      {{Ids{6, 10}}, {6, {1}}, "i{10}"},
      {{Ids{1, 2, 3, 4}}, {8, {1}}, "i{4}"},
      {{Ids{5, 3, 4}}, {9, {1}}, "i{4}"},
      {{Ids{1, 2, 3, 7}}, {8, {1}}, "i{7}"},
      {{Ids{1, 2, 3, 6}}, {8, {1}}, "i{}"},
      {{Ids{0, 6}}, {8, {1}}, "i{0,6}"},
      {{Ids{1, 2, 3}}, {6, {1}}, "i{1,2,3}"},
      {{Ids{1, 2, 3}}, {8, {0}}, "i{1,2,3}"},
      {{Ids{1, 4, 6}}, {10, {1}}, "i{6}", false},
      {{Ids{1, 2, 3}, Ids{6}}, {8, {1}}, "i{6}"},
      {{Ids{1, 2, 3}, std::nullopt}, {8, {1}}, "i?"},
      {{Ids{1, 2}, Ids{3}}, {8, {1}}, "i{} i{}"},
  };
  for (const auto& [segments, rewritten, expected, walkable] : cases) {
    IndexList list;
    for (const auto& covered : segments) {
      list.push_back(segment(absl::StrCat("i/", list.size()), {1}, covered));
    }
    const std::string before = bitmaps(list);
    const auto warnings = withdraw_rewritten_coverage(
        list, walkable ? example_lineage() : Lineage::unwalkable(), kLive, {rewritten});
    ASSERT_THAT(warnings, IsOk());
    EXPECT_EQ(bitmaps(list), expected) << before;
    EXPECT_EQ(warnings->empty(), before == expected) << before;
  }
}

using InPlace = IndexedTable;

TEST_F(InPlace, AnUpdateThatDeclaresNothingStillLosesCoverage) {
  head = table_of({0, 1}, {segment("i", {1}, {{0, 1}}), segment("j", {0}, {{0, 1}})});
  pb::Transaction update = update_in_place(head, 0, 1);
  update.mutable_update()->clear_fields_modified();
  ASSERT_THAT(commit(update), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{1} j{0,1}");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("index \"i\"")));
}

TEST_F(InPlace, AReplacedStructCostsTheIndexOnItsChild) {
  head = table_of({0, 1}, {segment("i", {3}, {{0, 1}}), segment("j", {0}, {{0, 1}})});
  auto replacement =
      from_text<pb::Transaction>("data_replacement { replacements { fragment_id: 1 } }");
  *replacement.mutable_data_replacement()->mutable_replacements(0)->mutable_new_file() =
      data_file("s", {2, 3, 4});
  ASSERT_THAT(commit(replacement), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0} j{0,1}");
}

TEST_F(InPlace, AMergeCostsWhatItsFilesShow) {
  head = table_of({0, 1}, {segment("i", {1}, {{0, 1}}), segment("j", {0}, {{0, 1}})});
  pb::Transaction merge;
  *merge.mutable_merge()->mutable_schema() = head.manifest.fields();
  *merge.mutable_merge()->add_fragments() = fragment_in(head, 0);
  *merge.mutable_merge()->add_fragments() =
      update_in_place(head, 1, 1).update().updated_fragments(0);
  ASSERT_THAT(commit(merge), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0} j{0,1}");
}

TEST_F(InPlace, ALegacyHistoryIsTranslatedFirst) {
  head = table_of({3, 5}, {segment("i", {1}, {{1, 2, 3}}), segment("j", {0}, {{1, 2, 3}}),
                           reuse_entry(legacy_history({record({{1, 2}, {2, 2}}, {{5, 4}})}))});
  ASSERT_THAT(commit(update_in_place(head, 5, 1)), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{3} j{3,5}");
}

TEST_F(InPlace, ATaggedHistoryIsWalked) {
  head = table_of(kLive, {segment("i", {1}, {{1, 2, 3, 4}}), segment("j", {0}, {{1, 2, 3, 4}}),
                          reuse_entry(example_history())});
  ASSERT_THAT(commit(update_in_place(head, 8, 1)), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{4} j{1,2,3,4}");
}

}  // namespace
}  // namespace tiltyard::indices
