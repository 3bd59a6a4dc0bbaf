// Index builds that race other commits, through the resolver and the builder.
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "core/base/uuid.h"
#include "core/index/coverage.h"
#include "core/index/mem_wal.h"
#include "core/index/system_entries.h"
#include "tests/core/resolve/small_table.h"

namespace tiltyard::core {
namespace {

class IndexRaces : public ::testing::Test {
 protected:
  using Ids = std::vector<std::uint32_t>;

  /// Staged on the head.
  Transaction build(const std::string& name, std::int32_t field, const Ids& covered = {0, 1},
                    const std::string& kind = "Bitmap", const IndexList& replaced = {}) {
    return Transaction::create_index(table.version(),
                                     {{.uuid = uuid_from(std::to_string(++builds_)),
                                       .name = name,
                                       .field_ids = {field},
                                       .fragment_ids = covered,
                                       .details_type = "/lance.table." + kind + "IndexDetails"}},
                                     replaced);
  }

  /// Staged on the head: a new file for field 1.
  Transaction rewrite_column(std::uint32_t id) const {
    Fragment fragment = table.fragment(id);
    fragment.mutable_files(0)->set_fields(1, kTombstone);
    *fragment.add_files() = column_file({1});
    return Transaction::update_columns(table.version(), {fragment});
  }

  void land(const Transaction& transaction) {
    const Outcome outcome = table.commit(transaction);
    EXPECT_TRUE(outcome.committed()) << outcome.message;
  }

  void expect_retry(const Transaction& transaction, const std::string& message) {
    const Outcome outcome = table.commit(transaction);
    EXPECT_EQ(outcome.status, Outcome::Status::kConflict) << outcome.message;
    EXPECT_TRUE(outcome.retryable);
    EXPECT_THAT(outcome.message, ::testing::HasSubstr(message));
  }

  pb::ReuseHistory history() const {
    return load_history({}, find_reuse_entry(table.head()->indices), {}).value();
  }

  /// The live fragments that readers take each index to cover, as "i{0,1} j{1}".
  std::string answered() const {
    const auto coverage = effective_coverage(table.head()->indices, Ledger::of(history()).value());
    return absl::StrJoin(coverage.value(), " ", [this](std::string* out, const auto& index) {
      const Bitmap live = index.second.value_or(Bitmap()) & table.head()->fragments.ids();
      absl::StrAppend(out, index.first, "{", absl::StrJoin(live.values(), ","), "}");
    });
  }

  SmallTable table;

 private:
  int builds_ = 0;
};

TEST_F(IndexRaces, AnUpdateInPlaceCostsItsFragmentInEitherOrder) {
  for (const bool index_first : {false, true}) {
    table = SmallTable();
    const Transaction update = rewrite_column(0);
    const Transaction index = build("x", 1);
    const Transaction other = build("id", 0);
    const auto outcomes = table.commit_together(index_first ? std::vector{index, other, update}
                                                            : std::vector{update, other, index});
    EXPECT_EQ(answered(), "id{0,1} x{1}");
    EXPECT_THAT(outcomes[2].warnings, ::testing::ElementsAre(::testing::HasSubstr("\"x\"")));
  }
}

TEST_F(IndexRaces, AFoldCoversMovedRowsButNeverAppendedOnes) {
  table = SmallTable(/*stable_row_ids=*/true);
  for (const char* kind : {"BTree", "Novel", "ZoneMap"}) land(build(kind, 0, {0}, kind));
  Fragment moved = fragment_of({50});
  keep_row_ids(moved, {1});
  pb::Update update;
  *update.add_new_fragments() = moved;
  update.add_fields_for_preserving_frag_bitmap(1);
  Transaction move(table.version(), update);
  move.intent().affected_rows = {{0, 1}};

  const auto outcomes = table.commit_together({Transaction::append(1, {fragment_of({60})}), move,
                                               Transaction::append(1, {fragment_of({61})})});
  EXPECT_EQ(outcomes[0].version, outcomes[2].version);
  EXPECT_EQ(answered(), "BTree{0,3} Novel{0} ZoneMap{0}");
}

TEST_F(IndexRaces, ABuildFollowsARecordAndThenLosesWhatWasRewrittenBehindIt) {
  land(build("first", 0));
  const Transaction kept = build("id", 0);
  const Transaction stale = build("x", 1);
  const Transaction btree = build("btree", 0, {0, 1}, "BTree");
  land(table.compaction({0, 1}));
  land(rewrite_column(2));
  land(kept);
  land(stale);
  expect_retry(btree, "tiltyard.defer_index_remap");
  EXPECT_EQ(answered(), "first{2} id{2} x{}");
}

TEST_F(IndexRaces, ABuildRetriesOverARecordOfRowsThatItHasLost) {
  land(build("first", 0));
  const Transaction stale = build("x", 1);
  const Transaction beside = build("y", 1, {1});
  land(rewrite_column(0));
  land(table.compaction({0}));
  expect_retry(stale, "rows whose values have changed");
  land(beside);
  EXPECT_EQ(answered(), "first{1,2} y{1}");
}

TEST_F(IndexRaces, ABuildThatNamesRetiredFragmentsIsNotRebased) {
  land(build("first", 0));
  land(table.compaction({0, 1}));
  expect_retry(build("x", 1, {0}), "before its read version");
  const Transaction by_old_ids = build("x", 1, {0, 1});
  land(rewrite_column(2));
  expect_retry(by_old_ids, "before its read version");
}

TEST_F(IndexRaces, ABuildRetriesOverARewriteThatHasNoRecord) {
  const Transaction over = build("over", 0);
  const Transaction beside = build("beside", 0, {1});
  land(table.compaction({0}));
  expect_retry(over, "no reuse record");
  land(beside);

  // Now there is a history, but it does not reach back to the first rewrite.
  land(table.compaction({1}));
  expect_retry(over, "no reuse record");
}

TEST_F(IndexRaces, ARewriteRetriesOverABuildOnItsFragments) {
  const Transaction over = table.compaction({0});
  const Transaction beside = table.compaction({1});
  land(build("x", 1, {0}));
  expect_retry(over, "fragments being rewritten");
  land(beside);
}

TEST_F(IndexRaces, TwoRewritesBothKeepTheirRecords) {
  land(build("x", 1));
  table.commit_together({table.compaction({0}), table.compaction({1})});
  EXPECT_EQ(answered(), "x{2,3}");
}

TEST_F(IndexRaces, ACleanupKeepsTheRecordsAddedMeanwhile) {
  land(build("x", 1));
  land(table.compaction({0}));
  land(build("x", 1, {1, 2}, "Bitmap", {table.head()->indices.front()}));
  pb::CreateIndex cleanup;
  pb::IndexMetadata& trimmed = *cleanup.add_new_indices() = *cleanup.add_removed_indices() =
      *find_reuse_entry(table.head()->indices);
  trimmed.mutable_uuid()->set_uuid(uuid_bytes_from("trimmed"));
  write_history({}, trimmed);
  const Transaction late(table.version(), cleanup);

  land(table.compaction({1}));
  land(late);
  EXPECT_EQ(history().legacy_versions_size(), 1);
  EXPECT_EQ(answered(), "x{2,3}");
}

TEST_F(IndexRaces, BuildsAndDropsOfOneNameClash) {
  const Transaction rival = build("x", 1);
  land(build("x", 1, {0}));
  expect_retry(rival, "index \"x\"");

  const Transaction delta = build("x", 1, {1});
  const Transaction second_drop = Transaction::drop_index(table.version(), table.head()->indices);
  land(Transaction::drop_index(table.version(), table.head()->indices));
  expect_retry(delta, "index \"x\"");
  land(second_drop);
  EXPECT_EQ(answered(), "");
}

TEST_F(IndexRaces, AReplacedOrDroppedColumnTurnsABuildAway) {
  const Transaction index = build("x", 1);
  const Transaction replacement = Transaction::replace_data(1, {{0, column_file({1})}});
  land(replacement);
  expect_retry(index, "replaced a column");

  const Transaction later = build("x", 1);
  land(Transaction::project(table.version(), schema_of({0})));
  expect_retry(later, "has been dropped");
}

TEST_F(IndexRaces, ANewMemWalEntryAbsorbsTheProgressMadeMeanwhile) {
  const auto entry_in_place_of = [this](const IndexList& replaced) {
    return Transaction::create_index(table.version(),
                                     {{.uuid = uuid_from(std::to_string(table.version())),
                                       .name = std::string(kMemWalEntryName),
                                       .details_type = "/lance.table.MemWalIndexDetails"}},
                                     replaced);
  };
  land(entry_in_place_of({}));
  const Transaction replacement = entry_in_place_of(table.head()->indices);
  const auto advance = [](std::uint64_t generation) {
    return Transaction::update_mem_wal_state(2, {{uuid_from("shard"), generation}});
  };
  land(advance(5));
  expect_retry(advance(6), "generation 5");
  EXPECT_FALSE(table.commit(advance(5)).retryable);

  land(replacement);
  ASSERT_EQ(table.head()->indices.size(), 1U);
  EXPECT_EQ(read_mem_wal(table.head()->indices[0])->compacted_sstables(0).generation(), 5U);
}

}  // namespace
}  // namespace tiltyard::core
