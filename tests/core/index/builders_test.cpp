// Preparing and building a version: the write gate, CreateIndex, retention, moved rows, Restore.
#include "core/format/row_ids.h"
#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

using Builders = IndexedTable;

pb::IndexMetadata external_entry() {
  pb::IndexMetadata entry = reuse_entry(example_history());
  pb::ReuseDetails details;
  details.mutable_external_history()->set_path("details.binpb");
  details.mutable_external_history()->set_size(example_history().ByteSizeLong());
  entry.mutable_index_details()->set_value(core::encode(details));
  return entry;
}

TEST_F(Builders, AnAppendNeverReadsTheHistory) {
  pb::IndexMetadata undecodable = external_entry();
  undecodable.mutable_index_details()->set_value("\xff");
  for (const auto& entry : {external_entry(), undecodable}) {
    head = table_of({6}, {segment("i", {1}, {{6}}), entry});
    ASSERT_THAT(commit(append_of("new")), IsOk());
    EXPECT_TRUE(core::same(head.indices.back(), entry));
    EXPECT_EQ(bitmaps(head.indices), "i{6}");
  }
  EXPECT_THAT(commit(update_in_place(head, 6, 1)), Fails(kCorrupt, "do not decode"));
}

TEST_F(Builders, AnInPlaceUpdateNeedsAnExternalHistory) {
  head = table_of({7, 8, 9}, {segment("i", {1}, {{1, 2, 3, 4}}), external_entry()});
  EXPECT_THAT(commit(update_in_place(head, 8, 1)), Fails(kInvalid, "not at hand"));
  const std::string path = external_history_path(head.manifest, head.indices.back()).value_or("");
  ASSERT_THAT(
      commit(update_in_place(head, 8, 1), {.files = {{path, core::encode(example_history())}}}),
      IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{4}");
}

TEST_F(Builders, PublishWhatWasPreparedForThatHeadAlone) {
  head = table_of({0, 1}, {segment("i", {1}, {{0, 1}})});
  pb::Transaction update = update_in_place(head, 1, 1);
  const PreparedIndices prepared = prepare_indices(head, update).value();
  EXPECT_EQ(bitmaps(prepared.original), "i{0,1}");
  EXPECT_EQ(bitmaps(prepared.prepared), "i{0}");

  const BuiltVersion built = build_manifest_prepared(head, update, prepared, nullptr).value();
  EXPECT_EQ(bitmaps(built.version.indices), "i{0}");
  EXPECT_EQ(built.version.manifest.version(), 5U);
  EXPECT_THAT(built.warnings, ElementsAre(HasSubstr("rewritten in place")));

  const TableVersion later = build_manifest(head, append_of("new"))->version;
  EXPECT_THAT(build_manifest_prepared(later, update, prepared, nullptr),
              Fails(kInvalid, "prepared for version 4"));
  update.set_uuid("another");
  EXPECT_THAT(build_manifest_prepared(head, update, prepared, nullptr),
              Fails(kInvalid, "another transaction"));
}

TEST_F(Builders, TheGateGuardsATaggedHistory) {
  const pb::IndexMetadata tagged = reuse_entry(example_history());
  const pb::IndexMetadata legacy = reuse_entry(legacy_history({record({{1, 4}}, {{2, 4}})}));
  head = table_of({6, 10}, {});
  EXPECT_THAT(commit(index_change({tagged})), Fails(kUnsupported, "tagged reuse entry"));

  head = table_of({6, 10}, {segment("i", {1}, {{6}}), tagged});
  EXPECT_THAT(commit(index_change({}, {tagged})), Fails(kUnsupported, "tagged reuse entry"));
  EXPECT_THAT(commit(index_change({legacy})), Fails(kUnsupported, "tagged reuse entry"));
  EXPECT_THAT(commit(from_text<pb::Transaction>("data_overlay {}")),
              Fails(kUnsupported, "DataOverlay"));
  EXPECT_THAT(commit(compaction(head, {6})), Fails(kUnsupported, "must extend"));
  EXPECT_THAT(commit(compaction(head, {10})), IsOk());
  EXPECT_THAT(commit(index_change({segment("j", {0}, std::nullopt)})), IsOk());
  EXPECT_THAT(commit(compaction(head, {21})), Fails(kUnsupported, "must extend"));

  pb::Transaction overwrite;
  *overwrite.mutable_overwrite()->mutable_schema() = example_schema().fields();
  ASSERT_THAT(commit(overwrite), IsOk());
  EXPECT_THAT(head.indices, IsEmpty());
  EXPECT_THAT(commit(index_change({legacy})), Fails(kInvalid, "has had a tagged one"));
}

TEST_F(Builders, CreateIndexAddsReplacesAndDropsByUuid) {
  head = table_of({0, 1}, {segment("i/1", {1}, {{0}})});
  ASSERT_THAT(commit(index_change({segment("i/2", {1}, {{1}})})), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0} i{1}");
  ASSERT_THAT(commit(index_change({segment("i/3", {1}, {{0, 1}})}, head.indices)), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0,1}");
  ASSERT_THAT(commit(index_change({}, head.indices)), IsOk());
  EXPECT_THAT(head.indices, IsEmpty());
}

TEST_F(Builders, CreateIndexRefusesAMalformedSegment) {
  head = table_of({0, 1}, {});
  const auto add = [this](const IndexList& list) { return commit(index_change(list)); };
  pb::IndexMetadata entry = segment("i", {0, 1}, {{0}});
  EXPECT_THAT(add({entry, entry}), Fails(kInvalid, "uuid of another"));
  EXPECT_THAT(add({entry, segment("i/2", {0, 1}, {{0, 1}})}),
              Fails(kInvalid, "both cover fragments {0}"));
  EXPECT_THAT(add({segment("i", {9}, {{0}})}), Fails(kInvalid, "field 9"));
  EXPECT_THAT(add({segment("i", {1}, {{21}})}), Fails(kInvalid, "has not issued"));
  entry.add_covering_fields(0);
  EXPECT_THAT(add({entry}), Fails(kInvalid, "proper suffix"));
  entry.set_covering_fields(0, 1);
  ASSERT_THAT(add({entry}), IsOk());
  EXPECT_EQ(head.manifest.reader_feature_flags(), core::kCoveringIndices);
}

TEST_F(Builders, ANewFragmentCannotTakeAnIdThatAnIndexRemembers) {
  head = table_of({0}, {segment("i", {1}, {{0, 3}}),
                        reuse_entry(legacy_history({record({{4, 4}}, {{5, 4}})}))});
  EXPECT_THAT(commit(compaction(head, {0}, 3)), Fails(kStale, "id 3 has been used"));
  EXPECT_THAT(commit(compaction(head, {0}, 4)), Fails(kStale, "id 4 has been used"));
  EXPECT_THAT(commit(compaction(head, {0}, 6)), IsOk());
}

TEST_F(Builders, RetentionDropsWhatCanAnswerNothing) {
  const auto remove = [this](int id) {
    return commit(
        from_text<pb::Transaction>(absl::StrCat("deletion { deleted_fragment_ids: ", id, "}")));
  };
  head = table_of({0, 1, 2}, {segment("i/1", {1}, {{0}}), segment("i/2", {1}, {{1}}),
                              segment("j/1", {0}, {{0, 2}}), segment("j/2", {0}, std::nullopt)});
  ASSERT_THAT(remove(0), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{1} j{0,2} j?");
  ASSERT_THAT(remove(1), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{1} j{0,2} j?");

  pb::Transaction drop_b;
  *drop_b.mutable_project()->mutable_schema() = head.manifest.fields();
  drop_b.mutable_project()->mutable_schema()->DeleteSubrange(1, 1);
  ASSERT_THAT(commit(drop_b), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "j{0,2} j?");

  head = table_of({6, 7, 10}, {segment("i/1", {1}, {{4}}), segment("i/2", {1}, {{6}}),
                               reuse_entry(example_history())});
  ASSERT_THAT(remove(10), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{4} i{6}");
}

TEST_F(Builders, RestoreTakesTheListAndKeepsTheCounters) {
  TableVersion target = table_of({0}, {segment("i", {1}, {{0}})});
  target.manifest.MergeFrom(
      from_text<pb::Manifest>("version: 2 max_fragment_id: 0 next_row_id: 10"));
  head = table_of({2}, {reuse_entry(example_history())});
  head.manifest.MergeFrom(from_text<pb::Manifest>("max_fragment_id: 2 next_row_id: 30"));

  head = restore_old_manifest(head, target, {.transaction_file = "t.txn"}).value();
  EXPECT_EQ(head.manifest.version(), 5U);
  EXPECT_EQ(head.manifest.next_row_id(), 30U);
  EXPECT_EQ(head.manifest.writer_feature_flags(), core::kTaggedFragmentReuse);
  EXPECT_THAT(head.indices, ::testing::SizeIs(1));
  ASSERT_THAT(commit(append_of("new")), IsOk());
  EXPECT_EQ(head.manifest.fragments(1).id(), 3U);

  target.indices = {reuse_entry(example_history())};
  EXPECT_THAT(restore_old_manifest(head, target), Fails(kInvalid, "tagged"));
  EXPECT_THAT(commit(from_text<pb::Transaction>("restore { version: 2 }")),
              Fails(kInvalid, "restore_old_manifest"));
}

/// Fragments 0 and 1 hold the row ids 0 to 7.
class StableRowIds : public IndexedTable {
 protected:
  void create(const IndexList& list) {
    pb::Transaction creation;
    *creation.mutable_overwrite()->mutable_schema() = example_schema().fields();
    *creation.mutable_overwrite()->add_fragments() = whole_fragment(0, "f0");
    *creation.mutable_overwrite()->add_fragments() = whole_fragment(0, "f1");
    head = {};
    ASSERT_THAT(commit(creation, {.stable_row_ids = true}), IsOk());
    ASSERT_THAT(commit(index_change(list)), IsOk());
  }

  /// Moves row 0:1 into a new fragment of `rows` rows.
  absl::Status move_row(const FieldIds& changed, std::uint64_t rows = 1) {
    pb::Transaction transaction;
    pb::Update& update = *transaction.mutable_update();
    *update.add_updated_fragments() = fragment_in(head, 0);
    update.mutable_updated_fragments(0)->mutable_deletion_file()->set_num_deleted_rows(1);
    *update.add_new_fragments() = whole_fragment(0, "moved", rows);
    update.mutable_new_fragments(0)->set_inline_row_ids(core::serialize(core::RowIds::of({1})));
    update.mutable_fields_for_preserving_frag_bitmap()->Add(changed.begin(), changed.end());
    return commit(transaction);
  }
};

TEST_F(StableRowIds, MovedRowsStayInIndicesThatKnowThemById) {
  create({segment("kept", {0}, {{0}}), segment("changed", {1}, {{0}}), segment("other", {0}, {{1}}),
          segment("zones", {0}, {{0}}, "ZoneMap"), segment("novel", {0}, {{0}}, "Novel")});
  ASSERT_THAT(move_row({1}), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "kept{0,2} changed{0} other{1} zones{0} novel{0}");
}

TEST_F(StableRowIds, NothingJoinsIfARowIsInsertedOrTheChangeIsNotStated) {
  create({segment("i", {0}, {{0}})});
  ASSERT_THAT(move_row({1}, 2), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0}");
  create({segment("i", {0}, {{0}})});
  ASSERT_THAT(move_row({}), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{0}");
}

TEST_F(StableRowIds, BitmapsFollowARewriteUnlessTheyDescribeAddresses) {
  const BuildOptions ordered{.ordered_survivors = {{{0, {0, 1, 2, 3}}, {1, {0, 1, 2, 3}}}}};
  create({segment("i", {0}, {{0, 1}}, "BTree"), segment("zones", {0}, {{0, 1}}, "ZoneMap")});
  ASSERT_THAT(commit(compaction(head, {0, 1}), ordered), IsOk());
  EXPECT_EQ(bitmaps(head.indices), "i{2} zones{}");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("index \"zones\"")));

  create({segment("i", {0}, {{0}})});
  EXPECT_THAT(commit(compaction(head, {0, 1}), ordered), Fails(kInvalid, "mixes fragments {0}"));
}

}  // namespace
}  // namespace tiltyard::indices
