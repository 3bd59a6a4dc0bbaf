// The rules that tie fragments to the schema hold whichever operation comes last.
#include <absl/strings/str_cat.h>

#include "core/verify/manifest_checks.h"
#include "tests/core/manifest/operations_fixture.h"

namespace tiltyard::core {
namespace {

/// The table has the nullable columns `id` = 0 and `s` = 1, a struct of `x` = 2 and `y` = 3.
class TableRules : public Operations {
 protected:
  static inline const std::string kId = field_text("id", 0);
  static inline const std::string kStruct = field_text("s", 1, true, "struct");
  static inline const std::string kX =
      "schema { name: 'x' id: 2 parent_id: 1 logical_type: 'int64' nullable: true }";
  static inline const std::string kY =
      "schema { name: 'y' id: 3 parent_id: 1 logical_type: 'int64' nullable: true }";

  void SetUp() override { commit("overwrite {" + kId + kStruct + kX + kY + "}"); }

  static std::string appending(const std::vector<int>& fields) {
    return "append { fragments { files" + file_text("a", fields) + "physical_rows: 4 } }";
  }
  static std::string projecting(const std::string& schema) { return "project {" + schema + "}"; }
  static std::string marking(int field, const std::string& key) {
    return absl::StrFormat(
        "update_config { field_metadata_updates { key: %d value { update_entries { key: '%s' "
        "value: 'true' } } } }",
        field, key);
  }

  /// Both are staged on the head, and each is refused after the other.
  void expect_exclusive(const std::string& append, const std::string& change, const char* message) {
    const StatePtr read = head;
    commit(append);
    EXPECT_THAT(try_commit(change, {.read_state = read.get()}),
                testing::Fails(absl::StatusCode::kInvalidArgument, message));
    head = read;
    commit(change);
    EXPECT_THAT(try_commit(append, {.read_state = read.get()}),
                testing::Fails(absl::StatusCode::kAborted, message));
    head = read;
  }

  /// Puts in a fragment as a writer would that checks nothing.
  void force(const std::string& files) {
    TableState state = *head;
    state.header.set_max_fragment_id(0);
    state.fragments = state.fragments.edited(
        {{0, testing::from_text<pb::DataFragment>(files + " physical_rows: 4")}});
    head = std::make_shared<const TableState>(std::move(state));
  }

  Findings findings() const {
    Findings found;
    verify_manifest(*head, found);
    return found;
  }
};

TEST_F(TableRules, AnAppendAndAChangeOfSchemaExcludeEachOtherInEitherOrder) {
  expect_exclusive(appending({1, 2, 3}), projecting(kId), "without a data file");
  expect_exclusive(appending({0, 1, 2}), projecting(kId + kStruct + kY), "any of its children");
  expect_exclusive(appending({1, 2, 3}), projecting(field_text("id", 0, false) + kStruct + kX + kY),
                   "id, which is not nullable");
  expect_exclusive(appending({0, 1, 2, 3}), marking(1, "packed"), "makes s one column");
  expect_exclusive(appending({0}), marking(0, "lance-encoding:blob"), "as a blob");
}

TEST_F(TableRules, NoOperationPartsAChildFromItsStruct) {
  expect_refusals({{appending({0, 2}), "holds s.x without s"}});
  commit(appending({0, 1, 2, 3}));
  const std::string parted = "{ files" + file_text("a", {0, -2, -2, 3}) + "files" +
                             file_text("b", {1, 2}) + "physical_rows: 4 }";
  expect_refusals({
      {"update { update_mode: REWRITE_COLUMNS updated_fragments" + parted + "}", "s.y without s"},
      {"merge {" + kId + kStruct + kX + kY + "fragments" + parted + "}", "s.y without s"},
      {"data_replacement { replacements { new_file" + file_text("b", {2}) + "} }", "s.x without s"},
  });
}

TEST_F(TableRules, NoOperationLeavesAPrimaryKeyThatMayBeNull) {
  const std::string key = "lance-schema:unenforced-primary-key";
  const auto keyed = [&](bool nullable) {
    return absl::StrFormat(
        "schema { name: 'id' parent_id: -1 logical_type: 'int64' nullable: %d "
        "metadata { key: '%s' value: 'true' } }",
        nullable, key);
  };
  expect_refusals({{marking(0, key), "id: it is nullable"},
                   {marking(1, key), "s: it has children"},
                   {"overwrite {" + keyed(true) + "}", "it is nullable"}});
  commit(projecting(keyed(false)));
  expect_refusals({{projecting(keyed(true)), "it is nullable"},
                   {"merge {" + keyed(true) + "}", "it is nullable"}});
}

TEST_F(TableRules, AFragmentOfDroppedColumnsKeepsItsFileAndBlocksNothing) {
  force("files" + file_text("dead", {4}));
  EXPECT_THAT(findings().problems(), ::testing::IsEmpty());
  EXPECT_THAT(findings().notes(), ::testing::ElementsAre(::testing::HasSubstr("only dropped")));
  commit(projecting(kId));
  commit("merge {" + kId + field_text("n", 5) + "fragments { files" + file_text("dead", {4}) +
         "physical_rows: 4 } }");
  const StatePtr earlier = head;
  commit("deletion { deleted_fragment_ids: 0 }");
  commit("restore { version: 3 }", {.restored = earlier.get()});
  EXPECT_EQ(files(0), "dead[4]");
}

TEST_F(TableRules, ATableThatLanceCannotScanIsReportedAndCanBeMendedButNotRestored) {
  const StatePtr sound = head;
  for (const std::string& files : {std::string(), "files" + file_text("a", {0, 1})}) {
    head = sound;
    force(files);
    const StatePtr broken = head;
    EXPECT_THAT(findings().problems(), ::testing::ElementsAre(::testing::HasSubstr("cannot scan")));
    commit(projecting(absl::StrCat(field_text("renamed", 0), kStruct, kX, kY)));
    commit("deletion { deleted_fragment_ids: 0 }");
    EXPECT_THAT(findings().problems(), ::testing::IsEmpty());
    EXPECT_THAT(try_commit("restore { version: 1 }", {.restored = broken.get()}),
                testing::Fails(absl::StatusCode::kInvalidArgument, "cannot scan"));
  }
}

}  // namespace
}  // namespace tiltyard::core
