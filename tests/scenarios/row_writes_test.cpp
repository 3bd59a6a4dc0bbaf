// Row writes through the public API: in one group, in atomic commits, and beside staged work.
#include <filesystem>

#include <gtest/gtest.h>

#include "core/format/row_ids.h"
#include "tests/scenarios/table_fixture.h"
#include "tests/support/status_matchers.h"
#include "tiltyard/staging.h"

namespace tiltyard {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

MATCHER_P3(Counts, inserted, updated, deleted, "") {
  *result_listener << arg.inserted << ' ' << arg.updated << ' ' << arg.deleted;
  return arg.committed() && std::cmp_equal(arg.inserted, inserted) &&
         std::cmp_equal(arg.updated, updated) && std::cmp_equal(arg.deleted, deleted);
}
MATCHER_P(IsInvalidFor, text, "") {
  return arg.status == Outcome::Status::kInvalid && arg.message.find(text) != std::string::npos;
}

class RowWrites : public Scenario {
 protected:
  static Transaction insert(const std::vector<Row>& added, std::vector<std::string> key = {}) {
    return Transaction::insert(tools::as_rows(added), std::move(key));
  }
  static Transaction upsert(const std::vector<Row>& changed, const std::string& key = "id") {
    return Transaction::upsert(tools::as_rows(changed), {key});
  }
  static Transaction delete_keys(const std::vector<std::int64_t>& ids) {
    return Transaction::delete_keys(tools::as_keys(ids));
  }
  Transaction staged_upsert(Version read, std::int64_t new_id) const {
    Transaction transaction = Transaction::update_rows(read, {}, {write({{new_id, 1}})});
    transaction.intent().inserted_keys = {{0}, {{new_id}}};
    return transaction;
  }

  /// The rows whose value is no longer 0.
  std::vector<Row> changed() const {
    std::vector<Row> found = rows(table.snapshot());
    std::erase_if(found, [](const Row& row) { return row.value == 0; });
    return found;
  }
  /// Later writes then need not wait, and so share a version.
  void load_index() const { ASSERT_THAT(table.commit(delete_keys({})), Counts(0, 0, 0)); }
  AppliedStep step_of(const Outcome& outcome) const {
    return table.find(outcome.uuid).value().value().steps.at(0);
  }
};

TEST_P(RowWrites, ShareOneFileWithoutTheRowsThatTheyReplaceInIt) {
  load_index();
  const auto outcomes =
      commit_together({upsert({{3, 1}, {30, 1}}), insert({{31, 2}, {32, 2}}),
                       upsert({{3, 3}, {31, 3}}), delete_keys({32, 4, 99}), upsert({{32, 5}})});
  EXPECT_THAT(outcomes, ElementsAre(Counts(1, 1, 0), Counts(2, 0, 0), Counts(0, 2, 0),
                                    Counts(0, 0, 2), Counts(1, 0, 0)));
  EXPECT_THAT(changed(), ElementsAre(Row{3, 3}, Row{30, 1}, Row{31, 3}, Row{32, 5}));
  ASSERT_EQ(outcomes.front().version, outcomes.back().version);
  ASSERT_EQ(table.snapshot().fragment_count(), 3);

  const Fragment file = table.snapshot().fragment(2).value();
  EXPECT_THAT(files.read(file).value(), ElementsAre(Row{30, 1}, Row{3, 3}, Row{31, 3}, Row{32, 5}));
  EXPECT_EQ(step_of(outcomes[2]).row_write,
            (AppliedRowWrite{RowWriteKind::kUpsert, 0, 2, 0, {2, 1}, 2}));
  EXPECT_EQ(step_of(outcomes[1]).row_write->rows_written, 0);
  EXPECT_EQ(step_of(outcomes[0]).transaction.update().new_fragments_size(), 1);
  EXPECT_EQ(step_of(outcomes[2]).transaction.update().new_fragments_size(), 0);
  if (!GetParam()) return;
  // The row that was inserted and deleted again has used up the id 22, as it would have alone.
  EXPECT_THAT(core::row_ids_of(file)->values(), ElementsAre(20, 3, 21, 23));
  EXPECT_THAT(core::created_at_of(file)->values(), ElementsAre(3, 1, 3, 3));
}

TEST_P(RowWrites, FindEachOthersRowsByDifferentKeys) {
  const Outcome outcome = table.commit_atomic(
      {upsert({{3, 7}}), upsert({{40, 7}}, "value"), upsert({{3, 8}}), upsert({{40, 9}})});
  EXPECT_THAT(outcome, Counts(1, 3, 0));
  EXPECT_THAT(changed(), ElementsAre(Row{3, 8}, Row{40, 9}));
}

TEST_P(RowWrites, ChangeEveryRowThatHasTheKey) {
  ASSERT_THAT(table.commit(insert({{3, 0}})), Counts(1, 0, 0));
  EXPECT_THAT(table.commit_atomic({insert({{3, 0}}), upsert({{3, 1}})}), Counts(1, 3, 0));
  EXPECT_THAT(changed(), ElementsAre(Row{3, 1}, Row{3, 1}, Row{3, 1}));
  EXPECT_THAT(table.commit(delete_keys({3})), Counts(0, 0, 3));
}

TEST_P(RowWrites, FailAloneAndLeaveNoTraceInTheirGroup) {
  load_index();
  const Rows unknown =
      RowsBuilder({{"id", "int64"}, {"other", "int64"}}).add({1, 1}).finish().value();
  const Rows narrow = RowsBuilder({{"id", "int32"}}).add({1}).finish().value();
  EXPECT_THAT(commit_together({upsert({{1, 1}}), Transaction::insert(unknown),
                               Transaction::delete_keys(narrow), upsert({{2, 1}})}),
              ElementsAre(Counts(0, 1, 0), IsInvalidFor("no column \"other\""),
                          IsInvalidFor("\"id\" is int32 in the rows"), Counts(0, 1, 0)));

  auto before = table.commit_async(upsert({{50, 2}}));
  auto undone =
      table.commit_atomic_async({upsert({{50, 3}, {5, 3}, {51, 3}}), Transaction::insert(unknown)});
  EXPECT_THAT(table.commit(upsert({{50, 4}, {5, 4}, {51, 4}})), Counts(1, 2, 0));
  EXPECT_THAT(before.get(), Counts(1, 0, 0));
  EXPECT_THAT(undone.get(), IsInvalidFor("no column"));
  EXPECT_THAT(changed(), ElementsAre(Row{1, 1}, Row{2, 1}, Row{5, 4}, Row{50, 4}, Row{51, 4}));
}

TEST_P(RowWrites, ThatLeaveOutAColumnGetAFileWithoutIt) {
  const Outcome outcome = table.commit_atomic(
      {insert({{30, 1}}), Transaction::insert(tools::as_keys({{31}})), insert({{32, 1}})});
  ASSERT_THAT(outcome, Counts(3, 0, 0));
  EXPECT_EQ(table.snapshot().fragment(2)->physical_rows(), 2);
  EXPECT_THAT(table.snapshot().fragment(3)->files(0).fields(), ElementsAre(0));
  EXPECT_THAT(table.commit(upsert({{33, 1}}, "value")), Counts(0, 2, 0));

  const Outcome partial = table.commit(Transaction::upsert(tools::as_keys({{31}}), {"id"}));
  EXPECT_THAT(partial, IsInvalidFor("an upsert brings whole rows"));
  EXPECT_TRUE(partial.unsupported);
}

TEST_P(RowWrites, SeeStagedWorkThatCameBeforeThem) {
  load_index();
  const Version read = table.version();
  const auto outcomes = commit_together({Transaction::delete_rows(read, {{0, 3}}), upsert({{3, 1}}),
                                         append(read, 30), upsert({{30, 1}}), insert({{31, 1}})});
  EXPECT_THAT(outcomes, ElementsAre(IsCommitted(), Counts(1, 0, 0), IsCommitted(), Counts(0, 1, 0),
                                    Counts(1, 0, 0)));
  EXPECT_EQ(outcomes[2].version, outcomes[0].version);
  EXPECT_EQ(outcomes[3].version, outcomes[0].version + 1);

  EXPECT_THAT(table.commit_atomic({append(read, 40), upsert({{40, 1}})}),
              IsInvalidFor("must come before"));
  EXPECT_THAT(table.commit_atomic({upsert({{40, 1}}), append(read, 41), insert({{42, 1}})}),
              Counts(2, 0, 0));
  EXPECT_THAT(StagingArea(table).stage(insert({{43, 1}})),
              testing::Fails(absl::StatusCode::kInvalidArgument, "Insert cannot be staged"));
}

TEST_P(RowWrites, ConflictWithAStagedUpsertOnlyOverAKeyOrARow) {
  const Version read = table.version();
  ASSERT_THAT(
      commit_together({upsert({{3, 1}, {30, 1}}), insert({{31, 1}}, {"id"}), delete_keys({4})}),
      ::testing::Each(IsCommitted()));
  EXPECT_THAT(table.commit(staged_upsert(read, 30)), MustBeRedone());
  EXPECT_THAT(table.commit(staged_upsert(read, 31)), MustBeRedone());
  EXPECT_THAT(table.commit(Transaction::delete_rows(read, {{0, 3}})), MustBeRedone());
  EXPECT_THAT(table.commit(Transaction::delete_rows(read, {{0, 4}, {0, 5}})), IsCommitted());
  EXPECT_THAT(table.commit(staged_upsert(read, 32)), IsCommitted());

  ASSERT_THAT(table.commit(insert({{40, 1}})), IsCommitted());
  EXPECT_THAT(table.commit(staged_upsert(read, 33)), MustBeRedone());
}

TEST_P(RowWrites, FollowOverlaysCompactionsAndRestores) {
  load_index();
  pb::DataFile ids = write({{77, 0}}).files(0);
  ids.mutable_fields()->RemoveLast();
  ids.mutable_column_indices()->RemoveLast();
  ASSERT_THAT(table.commit(Transaction::overlay(table.version(), {{1, ids, {2}}})), IsCommitted());
  EXPECT_THAT(table.commit(delete_keys({12})), Counts(0, 0, 0));
  EXPECT_THAT(step_of(table.commit(delete_keys({77}))).removed_rows.at(0).offsets().value(),
              ElementsAre(2));

  Transaction compaction = Transaction::rewrite(
      table.version(), {{{*table.snapshot().fragment(0)}, {write(tools::numbered_rows(0, 10))}}});
  compaction.intent().keeps_row_order = true;
  ASSERT_THAT(table.commit(upsert({{3, 1}})), Counts(0, 1, 0));
  ASSERT_THAT(table.commit(compaction), IsCommitted());
  EXPECT_THAT(table.commit(upsert({{3, 2}, {4, 2}})), Counts(0, 2, 0));
  EXPECT_THAT(changed(), ElementsAre(Row{3, 2}, Row{4, 2}));

  ASSERT_THAT(table.commit(Transaction::restore(table.version(), 1)), IsCommitted());
  EXPECT_THAT(table.commit(delete_keys({3, 12, 77})), Counts(0, 0, 2));
}

TEST_P(RowWrites, CommitOnceEvenWhenTheTableNoLongerFitsThem) {
  const Transaction once = upsert({{3, 1}, {30, 1}});
  const Outcome first = table.commit(once);
  const pb::Schema other = RowsBuilder({{"name", "string"}}).finish()->schema();
  ASSERT_THAT(table.commit(Transaction::overwrite(table.version(), other, {})), IsCommitted());
  const Outcome again = table.commit(once);
  EXPECT_THAT(again, Counts(1, 1, 0));
  EXPECT_TRUE(again.duplicate && again.offset == first.offset);
  EXPECT_THAT(table.commit(upsert({{3, 2}, {30, 1}}).set_uuid(once.uuid())),
              IsInvalidFor("other content"));
  EXPECT_THAT(table.commit(upsert({{3, 1}})), IsInvalidFor("no column \"id\""));
}

TEST_P(RowWrites, ThatAreSentAgainNeverReachAnotherTable) {
  const Transaction old = insert({{30, 1}});
  ASSERT_THAT(table.commit(old), IsCommitted());
  ASSERT_THAT(coordinator.drop_table(folder.path()), testing::IsOk());
  table = coordinator.open(folder.path()).value();
  EXPECT_THAT(table.commit(old).message, HasSubstr("past the table's latest version"));

  EXPECT_THAT(table.commit(delete_keys({1})), IsInvalidFor("no table"));
  EXPECT_THAT(table.commit_atomic({insert({{1, 1}}), insert({{2, 1}})}),
              IsInvalidFor("a version of its own"));
  EXPECT_THAT(commit_together({upsert({{1, 1}}), upsert({{1, 2}})}),
              ElementsAre(Counts(1, 0, 0), Counts(0, 1, 0)));
  EXPECT_EQ(table.snapshot().header().data_format().version(), "2.1");
  EXPECT_THAT(table.commit(old).message, HasSubstr("of another table"));
  EXPECT_THAT(changed(), ElementsAre(Row{1, 2}));
}

TEST_P(RowWrites, FailWithTheFilesNameWhileKeysCannotBeRead) {
  const std::string name = table.snapshot().fragment(1)->files(0).path();
  const std::filesystem::path file = std::filesystem::path(folder.path()) / "data" / name;
  std::filesystem::rename(file, file.parent_path() / "away");
  const Outcome failed = table.commit(upsert({{3, 1}}));
  EXPECT_TRUE(failed.status == Outcome::Status::kFailed && failed.retryable);
  EXPECT_THAT(failed.message, HasSubstr(name));
  std::filesystem::rename(file.parent_path() / "away", file);
  EXPECT_THAT(table.commit(upsert({{3, 1}, {13, 1}})), Counts(0, 2, 0));
}

TEST_P(RowWrites, ShareTheCoordinatorsMemoryForKeys) {
  load_index();
  const std::size_t one_index = table.statistics().key_index_bytes;
  ASSERT_GT(one_index, 0);
  Coordinator small = Coordinator::start({.max_key_index_bytes = one_index * 3 / 2}).value();
  const Table first = small.open(folder.path()).value();
  const testing::TemporaryFolder other_folder;
  const Table second = small.open(other_folder.path()).value();
  ASSERT_THAT(second.commit(insert({{1, 1}})), IsCommitted());

  // A table's idle index makes way for its own next one, but not for another table's.
  EXPECT_THAT(first.commit(upsert({{3, 1}})), Counts(0, 1, 0));
  EXPECT_THAT(first.commit(upsert({{4, 1}}, "value")), Counts(0, 1, 0));
  const Outcome refused = second.commit(upsert({{1, 2}}));
  EXPECT_THAT(refused, IsInvalidFor("a key index of"));
  EXPECT_TRUE(refused.unsupported);
}

INSTANTIATE_TEST_SUITE_P(StableRowIds, RowWrites, ::testing::Bool());

}  // namespace
}  // namespace tiltyard
