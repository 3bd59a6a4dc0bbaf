// From a submission to a member: what is refused, and what is derived.
#include <vector>

#include <gmock/gmock.h>

#include "core/table/schema.h"
#include "tests/core/resolve/small_table.h"

namespace tiltyard::core {
namespace {

void expect_invalid(SmallTable& table, const Transaction& transaction, const char* cause) {
  const std::uint64_t before = table.version();
  const Outcome outcome = table.commit(transaction);
  EXPECT_EQ(outcome.status, Outcome::Status::kInvalid) << outcome;
  EXPECT_THAT(outcome.message, ::testing::HasSubstr(cause));
  EXPECT_EQ(table.version(), before);
}

TEST(Diff, RefusesRowsThatTheReadVersionLacks) {
  SmallTable table;
  table.commit(Transaction::delete_rows(1, {{0, 3}}));
  expect_invalid(table, Transaction::delete_rows(2, {{0, 10}}), "no row 0:10");
  expect_invalid(table, Transaction::delete_rows(2, {{7, 0}}), "fragment 7");
  expect_invalid(table, Transaction::delete_rows(2, {{0, 3}}), "already deleted");
}

TEST(Diff, TakesRowsInEveryFormAtOnce) {
  SmallTable table;
  table.commit(Transaction::delete_rows(1, {{1, 3}}));
  Transaction deletion = Transaction::delete_row_set(
      2, {.bitmaps = {{0, Bitmap{1, 2}.serialize()}, {1, Bitmap{0}.serialize()}},
          .whole_fragments = {1}});
  deletion.intent().affected_rows = {{0, 2}, {0, 5}};
  ASSERT_TRUE(table.commit(deletion).committed());
  EXPECT_EQ(sorted_values(table.scan()), (Values{0, 3, 4, 6, 7, 8, 9}));

  const RowSet rest{.bitmaps = {{0, Bitmap().serialize()}}, .whole_fragments = {0}};
  ASSERT_TRUE(table.commit(Transaction::update_row_set(3, rest, {fragment_of({50})})).committed());
  EXPECT_EQ(sorted_values(table.scan()), Values{50});
}

TEST(Diff, RefusesABadRowSetByName) {
  SmallTable table;
  table.commit(Transaction::delete_rows(1, {{0, 3}}));
  const auto deletion = [](std::uint32_t id, const std::string& bitmap) {
    return Transaction::delete_row_set(2, {.bitmaps = {{id, bitmap}}});
  };
  const std::string good = Bitmap{1, 2}.serialize();
  expect_invalid(table, deletion(1, ""), "affected_bitmaps: fragment 1: bad Roaring bitmap");
  expect_invalid(table, deletion(1, good + 'x'), "affected_bitmaps: fragment 1: 1 stray bytes");
  expect_invalid(table, deletion(7, good), "fragment 7");
  expect_invalid(table, deletion(1, Bitmap::below(1ULL << 32).serialize()), "no row 1:10");
  expect_invalid(table, deletion(0, Bitmap::below(10).serialize()), "row 0:3 is already deleted");
  expect_invalid(table, Transaction::delete_row_set(2, {.whole_fragments = {7}}), "fragment 7");

  Transaction append = Transaction::append(1, {fragment_of({20})});
  append.intent().affected_bitmaps = {{0, good}};
  expect_invalid(table, append, "affected_bitmaps does not apply to Append");
}

TEST(Diff, RefusesAnIntentThatItWouldIgnore) {
  SmallTable table;
  Transaction append = Transaction::append(1, {fragment_of({20})});
  append.intent().affected_rows = {{0, 1}};
  expect_invalid(table, append, "affected_rows does not apply to Append");
}

TEST(Diff, RefusesAUuidThatTheLogCouldNotList) {
  SmallTable table;
  expect_invalid(table, Transaction::delete_rows(1, {}).set_uuid("two words"), "uuid");
}

TEST(Diff, AMergeMayNotDeleteRows) {
  SmallTable table;
  const Fragment thinned = table.with_deletions(table.fragment(0), {4});
  expect_invalid(table, Transaction::merge(1, schema_of({0, 1, 2}), {thinned, table.fragment(1)}),
                 "deletes row 0:4");
}

TEST(Diff, AnUpdateCannotHideWhatItMissedBehindALaterReadVersion) {
  SmallTable table;
  pb::Update update;
  Fragment staged = table.fragment(0);
  staged.mutable_deletion_file()->set_read_version(1);
  *update.add_updated_fragments() = table.with_deletions(staged, {1});
  *update.add_new_fragments() = fragment_of({1});
  table.commit(Transaction::update_rows(1, {{0, 1}}, {fragment_of({1})}));
  EXPECT_EQ(table.commit({2, update}).status, Outcome::Status::kConflict);
  EXPECT_EQ(table.scan().size(), 20);
}

TEST(Diff, ARewriteMayNotLoseAColumn) {
  SmallTable table;
  const RewriteGroup group{{table.fragment(0)}, {fragment_of({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {0})}};
  expect_invalid(table, Transaction::rewrite(1, {group}), "lacks the column");
}

TEST(Diff, AReorderingRewriteKeepsEachRowsStamps) {
  SmallTable table(/*stable_row_ids=*/true);
  table.commit(Transaction::append(1, {fragment_of({20})}));
  table.commit(Transaction::append(2, {fragment_of({21})}));
  Fragment sorted = fragment_of({21, 20});
  keep_row_ids(sorted, {21, 20});
  ASSERT_TRUE(
      table.commit(Transaction::rewrite(3, {{{table.fragment(2), table.fragment(3)}, {sorted}}}))
          .committed());
  const std::vector<ScannedRow> rows = table.scan();
  EXPECT_EQ(rows.at(20), (ScannedRow{21, {4, 0}, 21, 3, 3}));
  EXPECT_EQ(rows.at(21), (ScannedRow{20, {4, 1}, 20, 2, 2}));
}

TEST(Diff, AProjectMayNotLeaveWhatLanceWouldMisread) {
  SmallTable table;
  table.commit(Transaction::append(1, {fragment_of({20}, {1})}));
  expect_invalid(table, Transaction::project(2, schema_of({0})), "without a data file");

  pb::Schema nested = schema_of({0, 1, 2, 3, 4, 5, 6});
  nested.mutable_fields(2)->set_logical_type("list");
  nested.mutable_fields(3)->set_parent_id(2);
  nested.mutable_fields(4)->set_logical_type("struct");
  (*nested.mutable_fields(4)->mutable_metadata())["packed"] = "true";
  for (const int child : {5, 6}) nested.mutable_fields(child)->set_parent_id(4);
  ASSERT_TRUE(
      table.commit(Transaction::merge(2, nested, table.head()->fragments.all())).committed());
  for (const auto& [dropped, cause] :
       {std::pair(3, "exactly one child"), std::pair(5, "stored as one column")}) {
    pb::Schema schema = nested;
    schema.mutable_fields()->DeleteSubrange(dropped, 1);
    expect_invalid(table, Transaction::project(3, schema), cause);
  }
}

TEST(Diff, AnUpdateThatRewritesColumnsAndMovesRowsIsRecordedAsMovingThem) {
  SmallTable table;
  Fragment rewritten = table.fragment(0);
  rewritten.mutable_files(0)->set_fields(1, kTombstone);
  *rewritten.add_files() = column_file({1});
  pb::Update update;
  update.set_update_mode(pb::Update::REWRITE_COLUMNS);
  *update.add_updated_fragments() = table.with_deletions(rewritten, {1});
  *update.add_new_fragments() = fragment_of({1});
  ASSERT_TRUE(table.commit({1, update}).committed());
  EXPECT_EQ(table.record().update().update_mode(), pb::Update::REWRITE_ROWS);
  EXPECT_THAT(table.record().update().fields_modified(), ::testing::ElementsAre(1));
}

}  // namespace
}  // namespace tiltyard::core
