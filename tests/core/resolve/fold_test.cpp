// Many members in one version.
#include <algorithm>
#include <set>
#include <vector>

#include <gmock/gmock.h>

#include "core/change/transaction_files.h"
#include "tests/core/resolve/random_writes.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using T = Transaction;

/// Version 2 has a primary key of field 0, and rows in fragment 2.
struct KeyedTable : SmallTable {
  explicit KeyedTable(const std::string& type = "int64") {
    pb::Schema schema = schema_of({0, 1});
    pb::Field& key = *schema.mutable_fields(0);
    key.set_logical_type(type);
    key.set_nullable(false);
    key.set_unenforced_primary_key(true);
    EXPECT_TRUE(commit(T::overwrite(1, schema, {fragment_of({0, 1})})).committed());
  }
};

T insertion(std::int64_t first_key, int count) {
  T upsert = T::update_rows(2, {}, {fragment_of({static_cast<int>(first_key)})});
  InsertedKeys& inserted = upsert.intent().inserted_keys.emplace(InsertedKeys{.field_ids = {0}});
  for (int i = 0; i < count; ++i) inserted.keys.push_back({first_key + i});
  return upsert;
}

TEST(Fold, AMixedGroupSharesOneVersionAndOneRecord) {
  SmallTable table;
  const auto outcomes =
      table.commit_together({T::append(1, {fragment_of({50})}), T::delete_rows(1, {{0, 1}}),
                             T::update_rows(1, {{0, 2}}, {fragment_of({51})}),
                             T::update_rows(1, {{0, 2}}, {fragment_of({52})})});
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(outcomes[i].version, 2);
    EXPECT_EQ(outcomes[i].offset, i + 1);
  }
  EXPECT_TRUE(outcomes[3].retryable) << outcomes[3];
  EXPECT_EQ(table.deleted(0), (Bitmap{1, 2}));
  EXPECT_EQ(table.record().update().updated_fragments_size(), 1);
  EXPECT_EQ(table.record().update().new_fragments_size(), 2);
}

TEST(Fold, LikeMembersKeepTheirKind) {
  SmallTable table;
  table.commit_together({T::append(1, {fragment_of({50})}), T::append(1, {fragment_of({51})})});
  EXPECT_EQ(table.record().append().fragments_size(), 2);
  table.commit_together({T::delete_rows(2, {{2, 0}}), T::delete_rows(2, {{0, 0}})});
  EXPECT_EQ(table.record().deletion().updated_fragments_size(), 1);
  EXPECT_THAT(table.record().deletion().deleted_fragment_ids(), ElementsAreArray({2}));
}

TEST(Fold, UpsertsOfDifferentKeysShareAVersionAndAFilter) {
  // Lance's test, of any shared bit, fails two sets of this size nearly every time.
  constexpr int kKeys = 500;
  KeyedTable table;
  const auto outcomes = table.commit_together(
      {insertion(1000, kKeys), insertion(2000, kKeys), insertion(2499, 1), insertion(3000, kKeys)});
  EXPECT_EQ(outcomes[1].version, 3);
  EXPECT_THAT(outcomes[2].message, HasSubstr("the same key"));
  EXPECT_EQ(outcomes[3].version, 3);

  const KeySet recorded{.filter = table.record().update().inserted_rows()};
  ASSERT_TRUE(recorded.filter.has_bloom());
  for (const std::int64_t key : {1000, 2499, 3250, 77}) {
    EXPECT_EQ(may_share_key(recorded, key_set_of({.field_ids = {0}, .keys = {{key}}}).value()),
              key != 77);
  }
}

TEST(Fold, RowsWithoutKeysTakeTheFilterAway) {
  KeyedTable with_delete;
  with_delete.commit_together({insertion(99, 1), T::delete_rows(2, {{2, 0}})});
  EXPECT_TRUE(with_delete.record().update().has_inserted_rows());
  KeyedTable with_append;
  with_append.commit_together({insertion(99, 1), T::append(2, {fragment_of({50})})});
  EXPECT_EQ(with_append.record().update().new_fragments_size(), 2);
  EXPECT_FALSE(with_append.record().update().has_inserted_rows());
}

TEST(Fold, AFilterThatLanceWouldNotUseIsLeftOut) {
  const auto expect_keys_without_filter = [](SmallTable& table, std::int32_t field) {
    const auto upsert = [&](std::int64_t key) {
      T transaction = insertion(key, 1);
      transaction.intent().inserted_keys->field_ids = {field};
      return table.commit(transaction);
    };
    EXPECT_TRUE(upsert(98).committed());
    EXPECT_FALSE(table.record().update().has_inserted_rows());
    EXPECT_TRUE(upsert(99).committed());
    EXPECT_THAT(upsert(98).message, HasSubstr("the same key"));
  };
  SmallTable without_key;
  without_key.commit(T::delete_rows(1, {{0, 0}}));
  expect_keys_without_filter(without_key, 0);
  KeyedTable on_another_column;
  expect_keys_without_filter(on_another_column, 1);
  KeyedTable unhashed("int16");
  expect_keys_without_filter(unhashed, 0);
}

TEST(Fold, AnExpectedVersionIsJudgedInsideTheGroup) {
  SmallTable table;
  table.queue({T::append(1, {fragment_of({50})})}, {.expect_version = 1});
  table.queue({T::append(1, {fragment_of({51})})}, {.expect_version = 1});
  table.queue({T::append(1, {fragment_of({52})})}, {.expect_version = 2});
  const auto outcomes = table.run();
  EXPECT_EQ(outcomes[2].version, 3) << outcomes[2];
  EXPECT_EQ(outcomes[0].version, 2);
  EXPECT_EQ(outcomes[1].conflict, (Conflict{.version = 2, .expected_version = 1}));
}

TEST(Fold, AnAtomicMemberThatFailsLeavesNoTraceForTheNext) {
  SmallTable table;
  const T append = T::append(1, {fragment_of({50})});
  table.queue({T::delete_rows(1, {{0, 0}})});
  table.queue({T::update_rows(1, {{0, 1}}, {fragment_of({51})}),
               T::update_rows(1, {{0, 0}}, {fragment_of({52})})});
  table.queue({append});
  table.queue({T::delete_rows(1, {{0, 2}}), T(1, append.operation())});
  table.queue({T::update_rows(1, {{0, 1}, {0, 2}}, {fragment_of({53})})});
  const auto outcomes = table.run();
  EXPECT_THAT(outcomes[1].message, HasSubstr("deleted row 0:0"));
  EXPECT_THAT(outcomes[3].message, HasSubstr("is named twice"));
  EXPECT_EQ(outcomes[4].version, 2) << outcomes[4];
  EXPECT_EQ(table.deleted(0), (Bitmap{0, 1, 2}));
  EXPECT_EQ(table.scan().size(), 19);
}

/// The rows that a table should have, and which writes should commit.
struct RowModel {
  bool apply(const RandomWrite& write) {
    const bool updates = write.transaction.to_proto().has_update();
    const auto lost = [&](int value) {
      return updates ? !live.contains(value) : moved.contains(value);
    };
    if (std::ranges::any_of(write.taken, lost)) return false;
    if (updates) moved.insert(write.taken.begin(), write.taken.end());
    write.apply_to(live);
    return true;
  }

  std::set<int> live = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19};
  std::set<int> moved;
};

/// Lance's writers must find in the record every fragment that changed, exactly as published.
void expect_record_tells_all(const SmallTable& table) {
  const FragmentList& before = table.at(table.version() - 1)->fragments;
  const FragmentList& after = table.head()->fragments;
  FragmentEdits edits;
  for (const Fragment& changed : post_images(table.record())) edits[changed.id()] = changed;
  for (const Fragment* added : new_fragments(table.record())) edits[added->id()] = *added;
  const Bitmap removed = Change{.transaction = table.record()}.emptied();
  for (const std::uint32_t id : removed.values()) edits[id] = std::nullopt;
  EXPECT_TRUE(std::ranges::equal(before.edited(edits).all(), after.all(), same));
}

void fold_and_compare(std::uint32_t seed, bool stable_row_ids) {
  RandomWrites random(seed);
  SmallTable together(stable_row_ids);
  SmallTable in_turn(stable_row_ids);
  RowModel model;
  // The two tables differ in fingerprints and file names, so each stages by number, and for itself.
  const auto stale_write = [&](std::uint64_t newest) {
    const StatePtr& read = together.at(1 + random.below(newest));
    RandomWrite write = random.next(*read, together.scan({.state = read}));
    write.transaction.set_read_version(read->header.version());
    return write;
  };
  for (int i = 0; i < 4; ++i) {
    const std::vector<std::uint32_t> ids = together.head()->fragments.ids().values();
    const std::vector<std::uint32_t> sources(ids.begin() + std::ssize(ids) / 2, ids.end());
    const RandomWrite write = stale_write(together.version());
    const bool compacts = random.below(3) == 0;
    const bool commits = model.apply(write);
    for (SmallTable* table : {&together, &in_turn}) {
      const T compaction = table->compaction(sources);
      ASSERT_EQ(table->commit(write.transaction).committed(), commits);
      if (compacts) {
        ASSERT_TRUE(table->commit(compaction).committed());
      }
    }
  }

  const std::uint64_t base = together.version();
  std::vector<Outcome> expected;
  for (int i = 0; i < 10; ++i) {
    const RandomWrite write = stale_write(base);
    together.queue({write.transaction});
    expected.push_back(in_turn.commit(write.transaction));
    ASSERT_EQ(expected.back().committed(), model.apply(write)) << expected.back();
  }
  const std::vector<Outcome> outcomes = together.run();
  ASSERT_EQ(together.version(), base + 1);
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    EXPECT_EQ(outcomes[i].status, expected[i].status);
    EXPECT_EQ(outcomes[i].offset, expected[i].offset);
    EXPECT_EQ(outcomes[i].new_fragment_ids, expected[i].new_fragment_ids);
  }

  std::vector<ScannedRow> rows = in_turn.scan();
  for (ScannedRow& row : rows) {
    row.created = std::min(row.created, base + 1);
    row.updated = std::min(row.updated, base + 1);
  }
  EXPECT_EQ(together.scan(), rows);
  EXPECT_THAT(sorted_values(rows), ElementsAreArray(model.live));
  EXPECT_EQ(together.head()->header.next_row_id(), in_turn.head()->header.next_row_id());
  expect_record_tells_all(together);
}

TEST(Fold, EqualsItsMembersAppliedOneByOne) {
  for (std::uint32_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    fold_and_compare(seed, /*stable_row_ids=*/seed % 2 == 1);
  }
}

}  // namespace
}  // namespace tiltyard::core
