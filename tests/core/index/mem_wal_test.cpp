// The MemWAL entry: compacted generations, and how far each index has caught up with them.
#include "core/index/mem_wal.h"

#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

/// By index name, a generation of the one shard.
using CatchUp = std::map<std::string, std::uint64_t>;

std::string shard_at(std::uint64_t generation) {
  return absl::StrCat("{ shard_id { uuid: 'sixteen bytes id' } generation: ", generation, " }");
}

pb::IndexMetadata mem_wal(std::uint64_t generation, const CatchUp& records = {}) {
  std::string text = "compacted_sstables " + shard_at(generation);
  for (const auto& [name, caught_up] : records) {
    absl::StrAppend(&text, "index_catchup { index_name: '", name, "' caught_up_generations ",
                    shard_at(caught_up), "}");
  }
  pb::IndexMetadata entry =
      segment(std::string(core::kMemWalEntryName), {}, std::nullopt, "MemWal");
  entry.mutable_index_details()->set_value(core::encode(from_text<pb::MemWalDetails>(text)));
  return entry;
}

pb::MemWalDetails details_in(const IndexList& list) {
  return core::read_mem_wal(*core::find_entry(list, core::kMemWalEntryName)).value();
}

CatchUp catch_up_in(const IndexList& list) {
  CatchUp records;
  const pb::MemWalDetails details = details_in(list);
  for (const auto& record : details.index_catchup()) {
    records[record.index_name()] = record.caught_up_generations(0).generation();
  }
  return records;
}

TEST(LogicalIndices, GroupSegmentsByNameInOrderOfUuid) {
  const IndexList list = {segment("x/2", {0}, {{1}}), mem_wal(1), segment("x/1", {0}, {{0}}),
                          segment("y/3", {0}, std::nullopt)};
  const auto uuid = [&](int position) { return list[position].uuid().uuid(); };
  EXPECT_EQ(logical_index_segments(list).value(),
            (LogicalIndices{{"x", {{uuid(2), {{0}}}, {uuid(0), {{1}}}}},
                            {"y", {{uuid(3), std::nullopt}}}}));
}

TEST(CatchUp, IsCarriedOrProven) {
  struct Case {
    IndexList before;
    IndexList after;
    CatchUp recorded;
    CatchUp expected;
    bool has_read_version = true;
  };
  const auto both = segment("x", {0}, {{0, 1}});
  const auto first = segment("x", {0}, {{0}});
  const auto second = segment("x", {0}, {{1}});
  const std::vector<Case> cases = {
      {{}, {both}, {}, {{"x", 5}}},
      {{}, {first, segment("x/2", {0}, {{1}})}, {}, {{"x", 5}}},
      {{}, {first}, {}, {}},
      {{}, {both, segment("x/2", {0}, std::nullopt)}, {}, {}},
      {{first}, {first}, {{"x", 3}}, {{"x", 3}}},
      {{both}, {both}, {{"x", 3}}, {{"x", 5}}},
      {{both}, {both}, {{"x", 6}}, {{"x", 6}}},
      {{both}, {both}, {{"x", 9}}, {{"x", 7}}},
      {{both}, {second}, {{"x", 6}}, {}},
      {{both}, {}, {{"x", 6}}, {}},
      {{both}, {both}, {{"x", 3}}, {{"x", 3}}, false},
      {{first}, {both}, {{"x", 3}}, {}, false},
  };
  const TableVersion read = table_of({0, 1}, {mem_wal(5)});
  for (const auto& [before, after, recorded, expected, has_read_version] : cases) {
    SCOPED_TRACE(bitmaps(before) + " to " + bitmaps(after));
    IndexList list = after;
    list.push_back(mem_wal(7, recorded));
    ASSERT_THAT(apply_mem_wal_index_coverage(list, logical_index_segments(before).value(),
                                             has_read_version ? &read : nullptr, 8, "seed"),
                IsOk());
    EXPECT_EQ(catch_up_in(list), expected);
    EXPECT_EQ(core::same(list.back(), mem_wal(7, recorded)), recorded == expected);
  }
}

TEST(CatchUp, IsWithdrawnByName) {
  const pb::IndexMetadata entry = mem_wal(7, {{"x", 5}, {"y", 5}});
  IndexList list = {entry};
  ASSERT_THAT(withdraw_coverage_invalidated_after_build(list, {}, 8, "seed"), IsOk());
  ASSERT_THAT(withdraw_coverage_invalidated_after_build(list, {"z"}, 8, "seed"), IsOk());
  EXPECT_TRUE(core::same(list[0], entry));

  ASSERT_THAT(withdraw_coverage_invalidated_after_build(list, {"x"}, 8, "seed"), IsOk());
  EXPECT_EQ(catch_up_in(list), (CatchUp{{"y", 5}}));
  EXPECT_EQ(list[0].dataset_version(), 8U);
  EXPECT_NE(list[0].uuid().uuid(), entry.uuid().uuid());

  list = {segment("x", {0}, {{0}})};
  ASSERT_THAT(withdraw_coverage_invalidated_after_build(list, {"x"}, 8, "seed"), IsOk());
  EXPECT_EQ(bitmaps(list), "x{0}");
}

using MemWal = IndexedTable;

TEST_F(MemWal, AnyCommitEarnsCatchUpAndAWithdrawalCostsIt) {
  head = table_of({0, 1}, {segment("x", {0}, {{0, 1}}), segment("y", {1}, {{0, 1}}), mem_wal(5)});
  ASSERT_THAT(commit(append_of("new")), IsOk());
  EXPECT_EQ(catch_up_in(head.indices), (CatchUp{{"x", 5}, {"y", 5}}));
  ASSERT_THAT(commit(update_in_place(head, 0, 1)), IsOk());
  EXPECT_EQ(catch_up_in(head.indices), (CatchUp{{"x", 5}}));
}

TEST_F(MemWal, GenerationsOnlyAdvance) {
  const auto advance = [this](const std::string& operation, const std::string& shards) {
    return commit(
        from_text<pb::Transaction>(operation + "{ compacted_sstables: [" + shards + "] }"));
  };
  for (const char* operation : {"update_mem_wal_state", "update"}) {
    head = table_of({0}, {});
    EXPECT_THAT(advance(operation, shard_at(6)), Fails(kInvalid, "no MemWAL"));
    head = table_of({0}, {mem_wal(5), segment("x", {0}, FragmentIds())});
    EXPECT_THAT(advance(operation, shard_at(5)), Fails(kInvalid, "no advance"));
    EXPECT_THAT(advance(operation, shard_at(6) + ',' + shard_at(7)), Fails(kInvalid, "twice"));
    ASSERT_THAT(advance(operation, shard_at(6)), IsOk());
    EXPECT_EQ(details_in(head.indices).compacted_sstables(0).generation(), 6U);
    EXPECT_EQ(head.indices.front().dataset_version(), 5U);
  }
}

TEST_F(MemWal, CannotBeRestoredToOrFrom) {
  const TableVersion with = table_of({0}, {mem_wal(5)});
  const TableVersion without = table_of({0}, {});
  EXPECT_THAT(restore_old_manifest(with, without), Fails(kUnsupported, "MemWAL"));
  EXPECT_THAT(restore_old_manifest(without, with), Fails(kUnsupported, "MemWAL"));
}

}  // namespace
}  // namespace tiltyard::indices
