// Changes to billions of rows, which no step could finish if it listed them.
#include <gmock/gmock.h>

#include "core/format/row_ids.h"
#include "tests/core/resolve/small_table.h"
#include "tests/support/core_table.h"

namespace tiltyard::core {
namespace {

constexpr std::uint64_t kBillion = 1'000'000'000;

Fragment fragment_with_rows(std::uint64_t rows) {
  Fragment fragment = fragment_of({0});
  fragment.set_physical_rows(rows);
  return fragment;
}

RowSet rows_between(std::uint32_t fragment, std::uint64_t first, std::uint64_t end) {
  return {.bitmaps = {{fragment, (Bitmap::below(end) - Bitmap::below(first)).serialize()}}};
}

/// Version 2 has two fragments of a billion rows, one from each version. The parameter is whether
/// they have stable ids.
class ManyRows : public ::testing::TestWithParam<bool> {
 protected:
  ManyRows() {
    Transaction create = Transaction::create(schema_of({0, 1}), {fragment_with_rows(kBillion)});
    create.intent().stable_row_ids = GetParam();
    table_.commit(create);
    table_.commit(Transaction::append(1, {fragment_with_rows(kBillion)}));
    read_ = table_.head();
  }

  /// Commits a transaction that read version 2.
  void commit(const Transaction& transaction) {
    const PreparedCommitPtr member = table_.stage(transaction, read_).value();
    const Candidate candidate = table_.build(table_.resolve({&member, 1})).value();
    ASSERT_TRUE(candidate.has_version()) << candidate.replies.at(0).outcome;
    table_.publish(candidate);
    for (const auto& [key, offsets] : candidate.deletions.all()) {
      deleted_[std::get<0>(key)] = **offsets;
    }
  }

  /// Into fragments 2 and 3, of which the first has three quarters of the rows.
  Transaction compaction() const {
    RewriteGroup group{.old_fragments = read_->fragments.all()};
    group.new_fragments = {fragment_with_rows(3 * kBillion / 2), fragment_with_rows(kBillion / 2)};
    Transaction rewrite = Transaction::rewrite(2, {group});
    rewrite.intent().keeps_row_order = true;
    return rewrite;
  }

  void expect_middle_of_second_fragment_deleted() {
    EXPECT_EQ(deleted_.at(2), Bitmap::below(3 * kBillion / 2) - Bitmap::below(kBillion + 10));
    EXPECT_EQ(deleted_.at(3), Bitmap::below((kBillion / 2) - 10));
  }

  testing::CoreTable table_;
  StatePtr read_;
  RowsByFragment deleted_;
};

TEST_P(ManyRows, ADeleteFollowsACompaction) {
  commit(compaction());
  commit(Transaction::delete_row_set(2, rows_between(1, 10, kBillion - 10)));
  expect_middle_of_second_fragment_deleted();
}

TEST_P(ManyRows, ACompactionTakesOnADelete) {
  commit(Transaction::delete_row_set(2, rows_between(1, 10, kBillion - 10)));
  commit(compaction());
  expect_middle_of_second_fragment_deleted();
}

TEST_P(ManyRows, AnUpdateMovesThemWithTheirStamps) {
  RowSet rows = rows_between(0, 10, kBillion);
  rows.whole_fragments = {1};
  Fragment moved = fragment_with_rows((2 * kBillion) - 10);
  if (GetParam()) moved.set_inline_row_ids(serialize(RowIds(10, moved.physical_rows())));
  commit(Transaction::update_row_set(2, rows, {moved}));

  EXPECT_EQ(table_.head()->fragments.ids(), (Bitmap{0, 2}));
  EXPECT_EQ(deleted_.at(0).size(), kBillion - 10);
  RowVersions created(1, kBillion - 10);
  created.append(GetParam() ? 2 : 1, kBillion);
  EXPECT_EQ(created_at_of(table_.head()->fragments.find(2).value()).value(), created);
}

INSTANTIATE_TEST_SUITE_P(StableRowIds, ManyRows, ::testing::Bool());

}  // namespace
}  // namespace tiltyard::core
