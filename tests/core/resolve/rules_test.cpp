// The guards and numbered rules of docs/operations.md, from staged transactions to outcomes.
// Those about indices are tested with the indices.
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "core/resolve/foreign_change.h"
#include "core/resolve/matrix.h"
#include "tests/core/resolve/small_table.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using T = Transaction;

std::string text_of(const Outcome& outcome) { return (std::ostringstream() << outcome).str(); }

/// A transaction as it would be staged on version 1.
using Job = std::function<Transaction(const SmallTable&)>;

Job append() {
  return [](const SmallTable&) { return T::append(1, {fragment_of({50})}); };
}
Job deletion(const std::vector<RowAddress>& rows) {
  return [=](const SmallTable&) { return T::delete_rows(1, rows); };
}
Job removal() {
  return deletion({{0, 0}, {0, 1}, {0, 2}, {0, 3}, {0, 4}, {0, 5}, {0, 6}, {0, 7}, {0, 8}, {0, 9}});
}
Job update(RowAddress row) {
  return [=](const SmallTable&) { return T::update_rows(1, {row}, {fragment_of({50})}); };
}
Job upsert(std::int64_t key) {
  return [=](const SmallTable&) {
    T insert = T::update_rows(1, {}, {fragment_of({static_cast<int>(key)})});
    insert.intent().inserted_keys = {.field_ids = {0}, .keys = {{key}}};
    return insert;
  };
}
Job in_place(std::uint32_t id, int field) {
  return [=](const SmallTable& table) {
    Fragment fragment = table.fragment(id);
    fragment.mutable_files(0)->set_fields(field, -2);
    *fragment.add_files() = column_file({field});
    return T::update_columns(1, {fragment});
  };
}
Job replacement(std::uint32_t id, int field) {
  return [=](const SmallTable&) { return T::replace_data(1, {{id, column_file({field})}}); };
}
Job overlay(RowAddress row, int field) {
  return [=](const SmallTable&) {
    return T::overlay(1, {{row.fragment, column_file({field}), {row.offset}}});
  };
}
Job project(const std::vector<int>& fields, Nullability nullability = Nullability::kPreserved) {
  return [=](const SmallTable&) { return T::project(1, schema_of(fields), nullability); };
}
/// Writes field 2, in a schema of `fields`.
Job merge(const std::vector<int>& fields, bool leave_new_rows_null = false) {
  return [=](const SmallTable& table) {
    std::vector<Fragment> fragments = table.head()->fragments.all();
    for (Fragment& fragment : fragments) *fragment.add_files() = column_file({2});
    T transaction = T::merge(1, schema_of(fields), fragments, Nullability::kPreserved);
    transaction.intent().leave_new_rows_null = leave_new_rows_null;
    return transaction;
  };
}
Job compaction(std::uint32_t id, bool promised = true) {
  return [=](const SmallTable& table) {
    T rewrite = table.compaction({id});
    rewrite.intent().keeps_row_order = promised;
    return rewrite;
  };
}
Job overwrite(const std::string& config_key = "") {
  return [=](const SmallTable&) {
    auto operation = std::get<pb::Overwrite>(T::overwrite(1, schema_of({0}), {}).operation());
    if (!config_key.empty()) (*operation.mutable_config_upsert_values())[config_key] = "v";
    return T(1, operation);
  };
}
Job restore() {
  return [](const SmallTable&) { return T::restore(1, 1); };
}
Job edit(const ConfigEdits& edits) {
  return [=](const SmallTable&) { return T::update_config(1, edits); };
}
MapEdits setting(const std::string& key) { return {.entries = {{key, "v"}}}; }
MapEdits removing(const std::string& key) { return {.entries = {{key, std::nullopt}}}; }
Job base(const std::string& path, const std::string& name) {
  return [=](const SmallTable&) { return T::update_bases(1, {{.path = path, .name = name}}); };
}

struct Pair {
  Job theirs;
  Job mine;
  /// What the outcome of mine starts with.
  const char* outcome;
  const char* reason = "";
};

constexpr const char* kCommits = "committed";
constexpr const char* kRetries = "conflict (retryable): version 2";
constexpr const char* kIsFinal = "conflict: version 2";

/// The verdict is the same whether theirs is published, or only ahead in the queue.
void expect_outcomes(const std::vector<Pair>& pairs) {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const bool queued_together : {false, true}) {
      SmallTable table;
      const T theirs = pairs[i].theirs(table);
      const T mine = pairs[i].mine(table);
      const auto outcomes = queued_together ? table.commit_together({theirs, mine})
                                            : std::vector{table.commit(theirs), table.commit(mine)};
      EXPECT_TRUE(outcomes[0].committed()) << "pair " << i << ": " << outcomes[0];
      EXPECT_THAT(text_of(outcomes[1]), ::testing::AllOf(::testing::StartsWith(pairs[i].outcome),
                                                         HasSubstr(pairs[i].reason)))
          << "pair " << i;
    }
  }
}

TEST(Guards, NullabilityAgainstNewValues) {
  const Job tighten = project({0, 1}, Nullability::kMayTighten);
  for (const Job& values : {append(), update({0, 1}), replacement(0, 1), overlay({0, 1}, 1)}) {
    expect_outcomes({{tighten, values, kRetries, "non-nullable"},
                     {values, tighten, kRetries, "may be null"},
                     {project({0, 1}), values, kCommits},
                     {values, project({0, 1}), kCommits}});
  }
  expect_outcomes(
      {{tighten, deletion({{0, 1}}), kCommits}, {deletion({{0, 1}}), tighten, kCommits}});
}

TEST(Guards, ASchemaAgainstItsMetadata) {
  const Job field = edit({.field_metadata = {{1, setting("k")}}});
  const Job table = edit({.table_metadata = setting("k")});
  expect_outcomes({{field, project({0, 1}), kRetries},
                   {project({0, 1}), field, kRetries},
                   {edit({.schema_metadata = setting("k")}), merge({0, 1, 2}), kRetries},
                   {table, merge({0, 1, 2}), kCommits},
                   {field, restore(), kIsFinal},
                   {restore(), table, kIsFinal},
                   {restore(), edit({.config = setting("k")}), kCommits}});
}

TEST(Rules, AppendOverMerge) {
  expect_outcomes({{merge({0, 1, 2}), append(), kCommits},
                   {merge({0, 2}), append(), kRetries, "cast or dropped field 1 (c1)"}});
}

TEST(Rules, RowsOverRows) {
  expect_outcomes({{deletion({{0, 1}}), deletion({{0, 1}, {0, 2}}), kCommits},
                   {removal(), deletion({{0, 1}}), kCommits},
                   {deletion({{0, 1}}), update({0, 2}), kCommits},
                   {update({0, 1}), update({0, 2}), kCommits},
                   {deletion({{0, 1}}), update({0, 1}), kRetries, "deleted row 0:1"},
                   {removal(), update({0, 1}), kRetries, "deleted row 0:1"},
                   {update({0, 1}), deletion({{0, 1}}), kRetries, "updated row 0:1"},
                   {update({0, 1}), removal(), kRetries, "updated row 0:1"},
                   {update({0, 1}), update({0, 1}), kRetries, "updated row 0:1"},
                   {in_place(0, 1), update({0, 1}), kRetries, "changed fragment 0"},
                   {update({0, 1}), in_place(0, 1), kRetries, "changed fragment 0"},
                   {in_place(0, 0), in_place(0, 1), kRetries},
                   {in_place(1, 1), in_place(0, 1), kCommits}});
}

TEST(Rules, SharedFragments) {
  expect_outcomes({{replacement(0, 1), deletion({{0, 1}}), kRetries, "changed fragment 0"},
                   {replacement(0, 1), update({0, 1}), kRetries},
                   {replacement(0, 1), compaction(0), kRetries},
                   {overlay({0, 1}, 1), compaction(0), kRetries},
                   {compaction(0), replacement(0, 1), kRetries},
                   {compaction(0), overlay({0, 1}, 1), kRetries},
                   {compaction(0), compaction(0), kRetries},
                   {replacement(1, 1), update({0, 1}), kCommits},
                   {compaction(1), replacement(0, 1), kCommits},
                   {compaction(1), compaction(0), kCommits}});
}

TEST(Rules, ARewriteOutlivesTheOverlayOfADroppedColumn) {
  SmallTable table;
  ASSERT_TRUE(table.commit(overlay({0, 1}, 1)(table)).committed());
  const T rewrite = compaction(0)(table);
  ASSERT_TRUE(table.commit(project({0})(table)).committed());
  EXPECT_THAT(text_of(table.commit(rewrite)), ::testing::StartsWith(kCommits));
}

TEST(Rules, Keys) {
  expect_outcomes({{upsert(99), upsert(99), kRetries, "the same key"},
                   {upsert(98), upsert(99), kCommits},
                   {append(), upsert(99), kRetries, "without saying which keys"},
                   {update({0, 1}), upsert(99), kRetries, "without saying which keys"},
                   {deletion({{0, 1}}), upsert(99), kCommits},
                   {upsert(99), append(), kCommits},
                   {upsert(99), update({0, 1}), kCommits}});
}

TEST(Rules, Overlays) {
  expect_outcomes({{overlay({0, 1}, 1), update({0, 1}), kRetries, "overlaid row 0:1"},
                   {overlay({0, 1}, 1), update({0, 2}), kCommits},
                   {overlay({0, 1}, 1), in_place(0, 1), kRetries, "rewritten column"},
                   {overlay({0, 1}, 1), in_place(0, 0), kCommits},
                   {update({0, 1}), overlay({0, 1}, 1), kRetries, "moved row 0:1"},
                   {update({0, 2}), overlay({0, 1}, 1), kCommits},
                   {deletion({{0, 1}}), overlay({0, 1}, 1), kCommits},
                   {removal(), overlay({0, 1}, 1), kRetries, "removed fragment 0"}});
}

TEST(Rules, NewRowsOverTheDropOfAllTheirColumns) {
  const Job append_x = [](const SmallTable&) { return T::append(1, {fragment_of({20}, {1})}); };
  const Job insert_x = [](const SmallTable&) {
    return T::update_rows(1, {}, {fragment_of({20}, {1})});
  };
  expect_outcomes({{project({0}), append_x, kRetries, "dropped every column"},
                   {project({0}), insert_x, kRetries, "dropped every column"},
                   {project({1}), append_x, kCommits}});

  SmallTable table;
  Fragment in_two_files = fragment_of({20}, {0});
  *in_two_files.add_files() = column_file({1});
  table.commit_together({project({0})(table), T::append(1, {in_two_files})});
  EXPECT_EQ(table.fragment(2).files_size(), 1);
}

TEST(Rules, ValuesOverProject) {
  expect_outcomes({{project({0}), in_place(0, 1), kRetries, "dropped field 1"},
                   {project({0}), overlay({0, 1}, 1), kRetries, "dropped field 1"},
                   {project({0}), replacement(0, 1), kIsFinal, "dropped field 1"},
                   {project({0}), in_place(0, 0), kCommits},
                   {project({0}), replacement(0, 0), kCommits},
                   {project({0}), update({0, 1}), kCommits},
                   {project({0}), append(), kCommits}});
}

TEST(Rules, Replacements) {
  expect_outcomes({{deletion({{0, 1}}), replacement(0, 1), kCommits},
                   {in_place(0, 0), replacement(0, 1), kCommits},
                   {update({0, 1}), replacement(0, 1), kRetries, "moved rows out of fragment 0"},
                   {in_place(0, 1), replacement(0, 1), kRetries, "the same column"},
                   {removal(), replacement(0, 1), kIsFinal, "removed fragment 0"},
                   {replacement(0, 1), replacement(0, 1), kRetries, "the same column"},
                   {replacement(0, 0), replacement(0, 1), kCommits},
                   {replacement(1, 1), replacement(0, 1), kCommits}});
}

TEST(Rules, ConfigAndBases) {
  const Job set_k = edit({.config = setting("k")});
  const Job remove_k = edit({.config = removing("k")});
  const Job schema = edit({.schema_metadata = setting("a")});
  const Job field = edit({.field_metadata = {{0, setting("a")}}});
  const Job table = edit({.table_metadata = setting("a")});
  expect_outcomes({{overwrite(), overwrite(), kRetries},
                   {overwrite("k"), overwrite("k"), kIsFinal, "config key \"k\""},
                   {remove_k, overwrite("k"), kIsFinal},
                   {set_k, overwrite("j"), kCommits},
                   {overwrite("k"), remove_k, kIsFinal},
                   {overwrite(), field, kIsFinal},
                   {set_k, set_k, kIsFinal},
                   {set_k, remove_k, kIsFinal},
                   {remove_k, remove_k, kCommits},
                   {schema, edit({.schema_metadata = setting("b")}), kIsFinal},
                   {field, edit({.field_metadata = {{0, setting("b")}}}), kIsFinal},
                   {field, edit({.field_metadata = {{1, setting("a")}}}), kCommits},
                   {table, table, kIsFinal},
                   {table, edit({.table_metadata = {.replace = true}}), kIsFinal},
                   {table, edit({.table_metadata = setting("b")}), kCommits},
                   {base("/a", "a"), base("/a", "b"), kIsFinal},
                   {base("/a", "a"), base("/b", "a"), kIsFinal},
                   {base("/a", "a"), base("/b", "b"), kCommits}});
}

TEST(Rules, RowsAndRewritesNeedProofOfOrder) {
  for (const Job& rows : {deletion({{0, 1}}), update({0, 1})}) {
    expect_outcomes({{compaction(0), rows, kCommits},
                     {rows, compaction(0), kCommits},
                     {compaction(0, false), rows, kRetries, "keeps_row_order"},
                     {rows, compaction(0, false), kRetries, "keeps_row_order"},
                     {compaction(1, false), rows, kCommits},
                     {rows, compaction(1, false), kCommits}});
  }
  expect_outcomes(
      {{compaction(0), in_place(0, 1), kRetries}, {in_place(0, 1), compaction(0), kRetries}});
}

TEST(Rules, MergeOverRows) {
  const Job patient = merge({0, 1, 2}, true);
  expect_outcomes({{append(), merge({0, 1, 2}), kRetries, "leave_new_rows_null"},
                   {deletion({{0, 1}}), merge({0, 1, 2}), kRetries},
                   {append(), patient, kCommits},
                   {removal(), patient, kCommits},
                   {upsert(50), patient, kCommits},
                   {upsert(50), merge({0, 1, 2}), kRetries, "leave_new_rows_null"},
                   {update({0, 1}), patient, kRetries, "updated rows"},
                   {in_place(0, 1), patient, kRetries, "updated rows"},
                   {patient, patient, kRetries},
                   {append(), merge({0, 2}, true), "invalid", "only adds nullable columns"}});
}

TEST(Rules, ARewriteKeepsToItsOwnReservation) {
  SmallTable table;
  const FragmentRange others = table.commit(T::reserve_fragments(1, 2)).reserved;
  const FragmentRange own = table.commit(T::reserve_fragments(1, 2)).reserved;
  table.commit(T::reserve_fragments(1, 2));
  const auto commit_as = [&](std::uint32_t id) {
    pb::Transaction message = table.compaction({0}).to_proto();
    message.mutable_rewrite()->mutable_groups(0)->mutable_new_fragments(0)->set_id(id);
    T rewrite = T::from_proto(message).value();
    rewrite.intent().reserved = own;
    return text_of(table.commit(rewrite));
  };
  for (const std::uint32_t id : {others.first + 1, own.first + own.count})
    EXPECT_THAT(commit_as(id), ::testing::HasSubstr("outside its reservation"));
  EXPECT_THAT(commit_as(own.first + 1), ::testing::HasSubstr(kCommits));
}

TEST(Rules, AConflictSaysWhoWonAndWhatWasAtStake) {
  SmallTable table;
  table.commit(T::append(1, {fragment_of({50})}));
  table.commit(T::update_rows(1, {{1, 2}, {1, 3}, {1, 4}}, {fragment_of({51})}));
  EXPECT_EQ(
      table.commit(T::delete_rows(1, {{0, 0}, {1, 3}, {1, 4}})).conflict,
      (Conflict{.version = 3, .operation = "Update", .fragments = {1}, .rows = {{1, 3}, {1, 4}}}));
}

TEST(Rules, AnotherWritersUpdateMayMoveRowsAndRewriteColumnsAtOnce) {
  SmallTable table;
  table.commit(update({0, 1})(table));
  pb::Transaction recorded = table.record();
  recorded.mutable_update()->add_fields_modified(0);
  const StoredVersion version{.state = table.head(), .transaction = recorded};
  const Deletions deletions = table.deletion_reader()({}, deletions_needed(version));
  const Change theirs = foreign_change(version, {.deletions = deletions}).value();
  const Change mine{.transaction = replacement(0, 1)(table).to_proto()};
  EXPECT_THAT(judge({mine, theirs, *table.head()}).reason, HasSubstr("moved rows out of"));
}

TEST(Rules, AnUpdateMayKeepOnlyTheIdsOfRowsThatItTakes) {
  SmallTable table(/*stable_row_ids=*/true);
  Fragment moved = fragment_of({50});
  keep_row_ids(moved, {2});
  EXPECT_THAT(text_of(table.commit(T::update_rows(1, {{0, 1}}, {moved}))),
              HasSubstr("invalid: row id 2 belongs to no row that the Update removes"));
  EXPECT_THAT(table.commit(T::update_rows(1, {{0, 2}}, {moved})).new_fragment_ids, ElementsAre(2));
}

}  // namespace
}  // namespace tiltyard::core
