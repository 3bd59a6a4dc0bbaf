// Operations that change columns, the schema or metadata.
#include "tests/core/manifest/operations_fixture.h"

namespace tiltyard::core {
namespace {

using absl::StatusCode;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::Fails;

/// Fragment `id`, with `fields` in its first file and then `more`.
std::string image_text(int id, const std::vector<int>& fields, const std::string& more = "") {
  return absl::StrFormat("{ id: %d physical_rows: 4 files %s %s }", id,
                         file_text("f" + std::to_string(id), fields), more);
}

std::string in_place_text(const std::string& image, const std::string& more = "") {
  return "update { update_mode: REWRITE_COLUMNS updated_fragments" + image + more + "}";
}

std::string replace_text(const std::string& path, const std::string& more = "") {
  return "data_replacement { replacements { new_file" + file_text(path, {1}) + "}" + more + "}";
}

std::string changed_text(int id, const Bitmap& offsets) {
  return absl::StrFormat("replaced_offset_bitmaps { key: %d value: %s }", id,
                         offsets_text(offsets));
}

std::string overlay_text(const std::string& path, const Bitmap& offsets) {
  return "data_overlay { groups { overlays { data_file" + file_text(path, {1}) +
         "shared_offset_bitmap:" + offsets_text(offsets) + "} } }";
}

/// Gives fragment 0 alone a file for field `id`.
std::string merge_text(const std::string& schema, int id) {
  return "merge {" + schema + "fragments" + image_text(0, {0, 1}, "files" + file_text("m", {id})) +
         "fragments" + image_text(1, {0, 1}) + "}";
}

std::string field_edit_text(int id, const std::string& key, const std::string& value) {
  return absl::StrFormat(
      "update_config { field_metadata_updates { key: %d value { update_entries { key: '%s' "
      "value: '%s' } } } }",
      id, key, value);
}

TEST_F(Operations, InPlaceUpdateStampsItsOffsetsOrElseEveryRow) {
  commit(overlay_text("o", {0}));
  commit(in_place_text(image_text(0, {0, -2}, "files" + file_text("g", {1})),
                       "updated_fragment_offsets { key: 0 value { values: [1, 3] } }"));
  EXPECT_EQ(files(0), "f0[0,-2] g[1]");
  EXPECT_THAT(updated(0), ElementsAre(2, 3, 1, 3));
  commit(in_place_text(image_text(1, {-2, -2}, "files" + file_text("h"))));
  EXPECT_EQ(files(1), "h[0,1]");
  EXPECT_THAT(updated(1), Each(4));
  EXPECT_THAT(created(1), Each(1));
}

TEST_F(Operations, InPlaceUpdateNeitherLosesNorRelabelsAColumn) {
  const std::string image = image_text(0, {0, -2}, "files" + file_text("g", {1}));
  expect_refusals({
      {in_place_text(image_text(0, {0, -2})), "would lose column x"},
      {in_place_text(image_text(0, {1, 0})), "lists other fields"},
      {in_place_text(image_text(0, {0, 1}, "files" + file_text("g", {1}))), "stored twice"},
      {in_place_text(image, "updated_fragment_offsets { key: 1 value {} }"), "fragment 1 is not"},
      {in_place_text(image, "updated_fragment_offsets { key: 0 value { values: 4 } }"), "past"},
  });
}

TEST_F(Operations, ReplacementStampsOnlyTheChangedRows) {
  commit(replace_text("g", changed_text(0, {1, 3})));
  EXPECT_EQ(files(0), "f0[0,-2] g[1]");
  EXPECT_THAT(updated(0), ElementsAre(1, 2, 1, 2));
  commit(replace_text("h", changed_text(0, {})));
  EXPECT_EQ(files(0), "f0[0,-2] h[1]");
  EXPECT_THAT(updated(0), ElementsAre(1, 2, 1, 2));
  commit(replace_text("i"));
  EXPECT_THAT(updated(0), Each(4));
  expect_refusals({
      {replace_text("j", changed_text(0, {4})), "past the 4 rows of fragment 0"},
      {replace_text("j", changed_text(1, {0})), "fragment 1 is not"},
      {replace_text("j", "replaced_offset_bitmaps { key: 0 value: 'x' }"), "offsets in fragment 0"},
      {replace_text("i"), "already has"},
      {replace_text("j", "replacements { new_file" + file_text("k", {1}) + "}"), "twice"},
      {replace_text("j", "replacements { fragment_id: 1 new_file" + file_text("k") + "}"),
       "different fields"},
  });
}

TEST_F(Operations, ReplacementStampsEveryRowOfAFragmentWithoutStamps) {
  TableState state = *head;
  pb::DataFragment bare = fragment(0);
  bare.clear_last_updated_at();
  state.fragments = state.fragments.edited({{0, bare}});
  head = std::make_shared<const TableState>(state);
  commit(replace_text("g", changed_text(0, {1})));
  EXPECT_THAT(updated(0), Each(2));
}

TEST_F(Operations, ReplacementSupersedesOnlyTheOverlaysThatItRead) {
  commit(overlay_text("seen", {0}));
  const StatePtr read = head;
  commit(overlay_text("later", {1}));
  EXPECT_EQ(head->header.reader_feature_flags(), kStableRowIds | kOverlayFiles);
  commit(replace_text("g"), {.read_state = read.get()});
  EXPECT_EQ(files(0), "f0[0,-2] g[1] +later[1]");
  expect_refusals({{overlay_text("o", {4}), "past the 4 rows"}});
}

TEST_F(Operations, MergeAddsAColumnAndKeepsLaterDeletions) {
  const StatePtr read = head;
  commit("deletion { updated_fragments" + image_text(0, {0, 1}, "deletion_file { id: 7 }") + "}");
  commit(merge_text(kSchema + field_text("y", 2), 2), {.read_state = read.get()});
  EXPECT_EQ(files(0), "f0[0,1] m[2]");
  EXPECT_EQ(fragment(0).deletion_file().id(), 7);
  EXPECT_THAT(updated(0), Each(3));
  EXPECT_THAT(updated(1), Each(1));
  // Another job chose the same id for its column.
  EXPECT_THAT(try_commit(merge_text(kSchema + field_text("z", 2), 2), {.read_state = read.get()}),
              Fails(StatusCode::kAborted, "field id 2"));
}

TEST_F(Operations, ADroppedColumnNeverShowsInANewOne) {
  const std::string id = field_text("id", 0, false);
  expect_refusals({{merge_text(id + field_text("y", 1), 1), "rename with a Project"}});
  commit("project { preserves_nullability: true " + id + "}");
  expect_refusals({
      {merge_text(id + field_text("y", 1), 1), "new field id 1 is not above 1"},
      {"project {" + id + field_text("y", 1) + "}", "no field 1"},
  });
}

TEST_F(Operations, RefusesUnsoundSchemaChanges) {
  const std::string id = field_text("id", 0, false);
  const std::string required = kSchema + field_text("y", 2, false);
  expect_refusals({
      {merge_text(id + field_text("x", 2, true, "double"), 2), "no file of fragment 1 holds"},
      {merge_text(id + field_text("x", 1, true, "double"), 1), "needs a new id"},
      {merge_text(required, 2), "fragment 1: no file holds y"},
      {merge_text("preserves_nullability: true " + required, 2), "y is newly required"},
      {"merge {" + kSchema + "fragments" + image_text(0, {0, 1}) + "}", "leaves out fragment 1"},
      {merge_text(kSchema + "fragments" + image_text(5, {0, 1}), 1), "adds or repeats fragment 5"},
      {"project { preserves_nullability: true " + id + field_text("x", 1, false) + "}",
       "x is newly required"},
  });
}

TEST_F(Operations, ProjectDropsFilesWithoutAField) {
  commit(merge_text(kSchema + field_text("y", 2), 2));
  expect_refusals({{"project {" + kSchema + field_text("y", 2, false) + "}", "no file holds y"}});
  commit(overlay_text("o", {0}));
  commit("project {" + field_text("key", 0, false) + "}");
  EXPECT_EQ(files(0), "f0[0,1]");
  EXPECT_EQ(head->header.fields(0).name(), "key");
}

TEST_F(Operations, UpdateConfigEditsMapsInEitherForm) {
  commit(R"(update_config { upsert_values { key: "a" value: "1" }
                            upsert_values { key: "b" value: "2" }
                            field_metadata { key: 1 value { metadata { key: "u" value: "m" } } } })");
  commit(R"(update_config { config_updates { update_entries { key: "a" } }
                            field_metadata_updates { key: 0 value { replace: true } }
                            table_metadata_updates { update_entries { key: "t" value: "" } } })");
  EXPECT_THAT(head->header.config(), ElementsAre(::testing::Pair("b", "2")));
  EXPECT_EQ(head->header.fields(1).metadata().at("u"), "m");
  EXPECT_TRUE(head->header.table_metadata().contains("t"));
  commit("update_config { config_updates { replace: true } }");
  EXPECT_EQ(head->header.writer_feature_flags(), kStableRowIds);
  expect_refusals({
      {"update_config { table_metadata_updates { update_entries { key: 'tiltyard.log' } } }",
       "belongs to tiltyard"},
      {"update_config { delete_keys: 'a' config_updates {} }", "mixes"},
      {field_edit_text(5, "k", "v"), "no field 5"},
  });
}

TEST_F(Operations, ThePrimaryKeyIsSetOnce) {
  const std::string key = "lance-schema:unenforced-primary-key:position";
  expect_refusals({{field_edit_text(0, key, "first"), "no valid primary key"}});
  const StatePtr read = head;
  commit(field_edit_text(0, key, "1"));
  EXPECT_TRUE(head->header.fields(0).unenforced_primary_key());
  commit(field_edit_text(0, "note", "free"));
  expect_refusals({
      {field_edit_text(1, key, "2"), "cannot change"},
      {"update_config { field_metadata_updates { key: 0 value { replace: true } } }",
       "cannot change"},
  });
  EXPECT_THAT(try_commit(field_edit_text(1, key, "1"), {.read_state = read.get()}),
              Fails(StatusCode::kFailedPrecondition, "cannot change"));
}

TEST_F(Operations, BasesAreNumberedAndCarriedWithTheBranch) {
  TableState branch = *head;
  branch.header.set_branch("trial");
  head = std::make_shared<const TableState>(branch);
  commit("update_bases { new_bases { path: '/a' name: 'a' } new_bases { path: 's3://b/c' } }");
  commit("overwrite {" + kSchema + "}");
  EXPECT_EQ(head->header.branch(), "trial");
  EXPECT_EQ(head->header.base_paths(1).id(), 2);
  EXPECT_EQ(head->header.reader_feature_flags(), kStableRowIds | kBasePaths);
  expect_refusals({
      {"update_bases { new_bases { path: '/b' name: 'a' } }", "of base 1"},
      {"update_bases { new_bases { path: 'b' } }", "absolute"},
      {"overwrite { initial_bases { path: '/c' }" + kSchema + "}", "initial_bases"},
  });
}

}  // namespace
}  // namespace tiltyard::core
