// Coverage across a Rewrite on a table without stable row ids: remapped, recorded or lost.
#include "api/indices/conversions.h"
#include "core/index/coverage.h"
#include "core/index/deferral.h"
#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

class Rewrites : public IndexedTable {
 protected:
  /// Compacts fragments that have no deleted row, with a promise of order.
  absl::Status compact_in_order(const FragmentIds& sources) {
    OffsetsByFragment survivors;
    for (const std::uint32_t id : sources) {
      survivors[id] = Bitmap::below(fragment_in(head, id).physical_rows()).values();
    }
    return commit(compaction(head, sources), {.ordered_survivors = survivors});
  }

  /// Compacts into the reserved id 11, with a reuse entry of the job's own.
  absl::Status compact_with(const FragmentIds& sources, const pb::ReuseHistory& history) {
    return commit(compaction(head, sources, 11), {.reuse_entry = reuse_entry(history)});
  }

  pb::Transaction remapping(const FragmentIds& sources, const pb::IndexMetadata& remapped) const {
    pb::Transaction transaction = compaction(head, sources);
    pb::RewrittenIndex& index = *transaction.mutable_rewrite()->add_rewritten_indices();
    *index.mutable_old_id() = remapped.uuid();
    index.mutable_new_id()->set_uuid("remapped segment");
    return transaction;
  }

  /// The live fragments that readers take an index to cover.
  FragmentIds answered(const std::string& name) const {
    const auto coverage =
        core::effective_coverage(head.indices, core::Ledger::of(history()).value());
    return (coverage->at(name).value_or(Bitmap()) & state_of(&head).value()->fragments.ids())
        .values();
  }

  pb::ReuseHistory history() const {
    return core::load_history(head.manifest, core::find_reuse_entry(head.indices), {}).value();
  }

  void opt_in(const char* kinds) {
    (*head.manifest.mutable_config())[core::kDeferRemapKey] = kinds;
  }
};

TEST_F(Rewrites, ARemappedSegmentFollowsAndTheRestAreReported) {
  head = table_of({0, 1, 2}, {segment("i", {1}, {{0, 1, 2}}), segment("j", {0}, {{0, 1, 2}})});
  ASSERT_THAT(commit(remapping({0, 1}, head.indices[0])), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{2,21} j{0,1,2}");
  EXPECT_EQ(head.indices[0].uuid().uuid(), "remapped segment");
  EXPECT_THAT(warnings,
              ElementsAre(::testing::AllOf(HasSubstr("index \"j\""), HasSubstr("{0, 1}"))));
}

TEST_F(Rewrites, RemappingMustFitTheSegment) {
  head = table_of({0, 1}, {segment("part", {1}, {{0}}), segment("unknown", {1}, std::nullopt)});
  EXPECT_THAT(commit(remapping({0, 1}, head.indices[0])), Fails(kInvalid, "mixes"));
  EXPECT_THAT(commit(remapping({0, 1}, head.indices[1])), Fails(kInvalid, "no fragment_bitmap"));
  pb::Transaction twice = remapping({0}, head.indices[0]);
  *twice.mutable_rewrite()->add_rewritten_indices() = twice.rewrite().rewritten_indices(0);
  EXPECT_THAT(commit(twice), Fails(kInvalid, "listed twice"));
  EXPECT_THAT(commit(remapping({0, 1}, segment("gone", {1}, {{0, 1}}))), IsOk());
}

TEST_F(Rewrites, AnOverlayNewerThanTheSegmentCostsTheGroup) {
  for (const auto& [committed, expected] : {std::pair(1, FragmentIds{21}), {2, {}}}) {
    for (const bool remapped : {true, false}) {
      head = table_of({0, 1}, {segment("i", {1}, {{0, 1}})});
      pb::DataOverlayFile& overlay = *head.manifest.mutable_fragments(0)->add_overlays();
      *overlay.mutable_data_file() = data_file("overlay", {1});
      overlay.set_committed_version(committed);
      ASSERT_THAT(remapped ? commit(remapping({0, 1}, head.indices[0])) : compact_in_order({0, 1}),
                  IsOk());
      EXPECT_EQ(answered("i"), expected);
      EXPECT_EQ(warnings.size(), 1 - expected.size());
    }
  }
}

TEST_F(Rewrites, OrderedOnesAreRecordedOneAfterAnother) {
  head = table_of({0, 1, 2}, {segment("i", {1}, {{0, 1, 2}})});
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_EQ(answered("i"), (FragmentIds{2, 21}));
  ASSERT_THAT(compact_in_order({2, 21}), IsOk());
  EXPECT_EQ(answered("i"), FragmentIds{22});
  EXPECT_THAT(warnings, IsEmpty());
  ASSERT_EQ(history().legacy_versions_size(), 2);
  EXPECT_TRUE(
      core::same(history().legacy_versions(1).groups(0), record({{2, 4}, {21, 8}}, {{22, 12}})));
}

TEST_F(Rewrites, NothingIsRecordedThatNoIndexCanUse) {
  for (const IndexList& list : {IndexList(),
                                {segment("i", {1}, {{2}})},
                                {segment("i", {1}, {{0}})},
                                {segment("i", {1}, {{0, 1}}, "ZoneMap")}}) {
    head = table_of({0, 1, 2}, list);
    ASSERT_THAT(compact_in_order({0, 1}), IsOk());
    EXPECT_EQ(head.indices.size(), list.size());
  }
}

TEST_F(Rewrites, ABTreeFollowsARecordOnlyIfTheTableSaysSo) {
  const IndexList list = {segment("bitmap", {0}, {{0, 1}}),
                          segment("btree", {1}, {{0, 1}}, "BTree")};
  head = table_of({0, 1}, list);
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_EQ(core::find_reuse_entry(head.indices), nullptr);
  EXPECT_EQ(bitmaps(head.indices), "bitmap{0,1} btree{0,1}");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("would mislead index \"btree\""),
                                    HasSubstr(core::kDeferRemapKey)));

  head = table_of({0, 1}, list);
  opt_in("vector, btree");
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_EQ(answered("btree"), FragmentIds{21});

  // Lance would remap the addresses in its files, which are those from before the record.
  ASSERT_THAT(commit(remapping({21}, head.indices[1])), IsOk());
  EXPECT_EQ(head.indices[1].uuid().uuid(), list[1].uuid().uuid());
  EXPECT_THAT(answered("btree"), IsEmpty());
}

TEST_F(Rewrites, NoRecordIsWrittenUnlessEverySegmentThatMayHoldTheGroupFollows) {
  const auto bitmap_follows_beside = [this](const pb::IndexMetadata& other, bool written = false) {
    head = table_of({0, 1, 2}, {segment("bitmap", {0}, {{0, 1, 2}}), other});
    if (written) {
      EXPECT_THAT(commit(update_in_place(head, 0, 1)), IsOk());
    }
    EXPECT_THAT(compact_in_order({0}), IsOk());
    return answered("bitmap").size() == 3;
  };
  for (const char* kind : {"BTree", "NGram", "ZoneMap", "Novel"}) {
    EXPECT_FALSE(bitmap_follows_beside(segment("other", {1}, {{0, 1}}, kind))) << kind;
    EXPECT_TRUE(bitmap_follows_beside(segment("other", {1}, {{1, 2}}, kind))) << kind;
  }
  // This one covers nothing of the group, and still holds it.
  EXPECT_FALSE(bitmap_follows_beside(segment("other", {1}, {{0, 1}}), /*written=*/true));

  head = table_of({0, 1}, {segment("bitmap", {0}, {{0, 1}}), segment("part", {1}, {{0}})});
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_EQ(core::find_reuse_entry(head.indices), nullptr);
}

TEST_F(Rewrites, ARemappedSegmentDoesNotStandInTheWayOfARecord) {
  head = table_of({0}, {segment("bitmap", {0}, {{0}}), segment("btree", {1}, {{0}}, "BTree")});
  *head.manifest.mutable_fragments(0) =
      fragment_of(0, {data_file("a", {0}), data_file("b", {1, 2, 3, 4})});
  ASSERT_THAT(commit(remapping({0}, head.indices[1]), {.ordered_survivors = {{{0, {0, 1, 2, 3}}}}}),
              IsOk());
  EXPECT_EQ(answered("bitmap"), FragmentIds{21});
  EXPECT_EQ(answered("btree"), FragmentIds{21});
}

TEST_F(Rewrites, AJobsRecordIsLeftOutIfASegmentCannotFollowIt) {
  for (const char* kind : {"ZoneMap", "Novel"}) {
    head = table_of({0}, {segment("i", {1}, {{0}}, "BTree"), segment("j", {0}, {{0}}, kind)});
    ASSERT_THAT(compact_with({0}, legacy_history({record({{0, 4}}, {{11, 4}})})), IsOk());
    EXPECT_EQ(core::find_reuse_entry(head.indices), nullptr);
    EXPECT_EQ(bitmaps(head.indices), "i{0} j{0}");
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("would mislead"), HasSubstr("cannot follow")));
  }
}

TEST_F(Rewrites, ASegmentMayNotOverlapOneThatFollowsARecord) {
  head = table_of({0, 1}, {segment("i/1", {1}, {{0, 1}})});
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_THAT(commit(index_change({segment("i/2", {1}, {{21}})})),
              Fails(kInvalid, "both cover fragments {21}"));
}

TEST_F(Rewrites, ASearchIndexThatCannotFollowForbidsTheRecord) {
  const IndexList list = {segment("bitmap", {0}, {{0, 1}}),
                          segment("near", {1}, {{0, 1}}, "Vector")};
  head = table_of({0, 1}, list);
  ASSERT_THAT(compact_in_order({0, 1}), IsOk());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("would mislead"), HasSubstr("\"vector\"")));

  head = table_of({0, 1}, list);
  opt_in("vector");
  head.manifest.mutable_fragments(0)->mutable_deletion_file()->set_num_deleted_rows(1);
  ASSERT_THAT(commit(compaction(head, {0, 1}),
                     {.ordered_survivors = {{{0, {0, 2, 3}}, {1, {0, 1, 2, 3}}}}}),
              IsOk());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("would mislead"), HasSubstr("drops deleted rows")));
  EXPECT_EQ(core::find_reuse_entry(head.indices), nullptr);
}

TEST_F(Rewrites, AJobsLegacyRecordsAreAddedToTheHeads) {
  const pb::ReuseGroup mine = record({{0, 4}, {1, 4}}, {{11, 8}});
  head = table_of({0, 1, 5}, {segment("i", {1}, {{0, 1, 2}}, "BTree"),
                              reuse_entry(legacy_history({record({{2, 4}}, {{5, 4}})}))});
  EXPECT_THAT(compact_with({1, 0}, legacy_history({mine})), Fails(kInvalid, "does not match"));
  EXPECT_THAT(compact_with({0, 1}, {}), Fails(kInvalid, "records nothing"));
  ASSERT_THAT(compact_with({0, 1}, legacy_history({mine})), IsOk());
  EXPECT_EQ(answered("i"), (FragmentIds{5, 11}));
  EXPECT_EQ(history().legacy_versions(1).dataset_version(), 4U);
}

TEST_F(Rewrites, AGroupThatBecameMixedSinceItWasReadCanBeStagedAgain) {
  pb::ReuseHistory extended = example_history();
  extended.MergeFrom(tagged_history({record({{6, 4}, {7, 4}}, {{11, 8}})}));
  const TableVersion read = table_of({6, 7, 8, 9}, {reuse_entry(example_history())});
  // The new segment names only the retired 4, whose rows are now in 7.
  head =
      table_of({6, 7, 8, 9}, {segment("i", {1}, FragmentIds{4}), reuse_entry(example_history())});
  EXPECT_THAT(build_manifest_with_read_version(head, compaction(head, {6, 7}, 11), &read,
                                               {.reuse_entry = reuse_entry(extended)}),
              Fails(absl::StatusCode::kAborted, "mixes"));
}

TEST_F(Rewrites, ATaggedHistoryOnlyGrows) {
  const pb::ReuseGroup mine = record({{6, 4}, {7, 4}}, {{11, 8}});
  pb::ReuseHistory extended = example_history();
  extended.MergeFrom(tagged_history({mine}));
  const auto start = [this](const FragmentIds& covered) {
    head = table_of({6, 7, 8, 9}, {segment("i", {1}, covered), reuse_entry(example_history())});
  };
  start({4});
  EXPECT_THAT(compact_with({6, 7}, extended), Fails(kInvalid, "mixes"));
  start({4, 6});
  EXPECT_THAT(compact_with({6, 7}, tagged_history({mine})), Fails(kInvalid, "drops or alters"));
  EXPECT_THAT(compact_with({6, 7}, example_history()), Fails(kInvalid, "adds 0 transitions"));

  for (const pb::ReuseHistory& supplied : {extended, legacy_history({mine})}) {
    start({4, 6});
    ASSERT_THAT(compact_with({6, 7}, supplied), IsOk());
    EXPECT_TRUE(core::same(history(), extended));
    EXPECT_EQ(bitmaps(head.indices), "i{4,6}");
    EXPECT_EQ(answered("i"), FragmentIds{11});
  }
  ASSERT_THAT(compact_in_order({11}), IsOk());
  EXPECT_EQ(answered("i"), FragmentIds{21});
  EXPECT_EQ(head.indices.back().index_version(), 1);
}

TEST_F(Rewrites, TheFirstTaggedEntrySetsTheFlag) {
  head = table_of({0}, {segment("i", {1}, {{0}})});
  ASSERT_THAT(compact_with({0}, tagged_history({record({{0, 4}}, {{11, 4}})})), IsOk());
  EXPECT_EQ(head.manifest.reader_feature_flags(), core::kTaggedFragmentReuse);
}

TEST_F(Rewrites, RemovingARecordCostsTheSegmentsThatNeedIt) {
  pb::IndexMetadata rebuilt = segment("rebuilt", {0}, {{5}});
  rebuilt.set_dataset_version(3);
  head = table_of({3, 5}, {segment("old", {1}, {{2, 3}}), rebuilt,
                           reuse_entry(legacy_history({record({{2, 4}}, {{5, 4}})}))});
  ASSERT_THAT(commit(index_change({reuse_entry({})}, {head.indices.back()})), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "old{3} rebuilt{5}");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("was removed")));
}

}  // namespace
}  // namespace tiltyard::indices
