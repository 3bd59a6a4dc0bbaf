// Reading and walking a reuse history, and auditing a list by it.
#include "core/index/ledger.h"

#include <functional>

#include "api/indices/conversions.h"
#include "core/index/audit.h"
#include "core/index/coverage.h"
#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

absl::StatusOr<Lineage> lineage_under(const pb::IndexMetadata& entry, const Files& files = {}) {
  return Lineage::of(table_of({}, {entry}), files);
}

TEST(Lineage, ReachesThroughRetiredFragmentsInAnyOrderOfRecords) {
  pb::ReuseHistory history = example_history();
  for (int turn = 0; turn < 2; ++turn) {
    const Lineage lineage = lineage_under(reuse_entry(history)).value();
    EXPECT_EQ(lineage.destinations_of(1), (FragmentIds{5, 8, 9}));
    EXPECT_EQ(lineage.destinations_of(3), (FragmentIds{8, 9}));
    EXPECT_EQ(lineage.destinations_of(6), FragmentIds());
    EXPECT_EQ(lineage.mentions(7), true);
    EXPECT_EQ(lineage.mentions(6), false);
    history.mutable_transitions()->SwapElements(0, 1);
  }
}

TEST(Lineage, NeedsATaggedEntryButReadsItsLegacyRecords) {
  pb::ReuseHistory history = legacy_history({record({{1, 4}}, {{2, 4}})});
  EXPECT_FALSE(lineage_under(reuse_entry(history))->exists());
  history.MergeFrom(tagged_history({record({{2, 4}}, {{3, 4}})}));
  EXPECT_EQ(lineage_under(reuse_entry(history))->destinations_of(1), (FragmentIds{2, 3}));
}

TEST(Lineage, AnswersNothingIfItSkippedANewerRecord) {
  pb::ReuseHistory history = example_history();
  ASSERT_TRUE(history.mutable_transitions(2)->MergeFromString("\x48\x01"));  // Field 9.
  const Lineage lineage = lineage_under(reuse_entry(history)).value();
  EXPECT_TRUE(lineage.exists());
  EXPECT_EQ(lineage.destinations_of(1), std::nullopt);
  EXPECT_EQ(lineage.mentions(1), std::nullopt);
}

TEST(Lineage, ALongChainGoesToAFileAndIsWalkedWithoutRecursion) {
  constexpr std::uint32_t kLength = 20'000;
  pb::ReuseHistory history;
  for (std::uint32_t id = kLength; id > 0; --id) {
    *history.add_transitions() = core::as_transition(record({{id, 1}}, {{id + 1, 1}}));
  }
  pb::IndexMetadata entry = reuse_entry(example_history());
  const core::NewFile file = core::write_history(history, entry).value_or(core::NewFile());
  EXPECT_EQ(external_history_path(pb::Manifest(), entry), file.path);

  EXPECT_THAT(lineage_under(entry), Fails(kInvalid, "not at hand"));
  EXPECT_THAT(lineage_under(entry, {{file.path, "short"}}), Fails(kCorrupt, "too few"));
  EXPECT_THAT(lineage_under(entry, {{file.path, file.bytes}})->destinations_of(1),
              ::testing::Optional(::testing::SizeIs(kLength)));
}

TEST(Lineage, AnEntryThatDoesNotDecodeIsAnError) {
  const pb::IndexMetadata sound = reuse_entry(example_history());
  pb::IndexMetadata entry = sound;
  entry.set_index_version(2);
  EXPECT_THAT(lineage_under(entry), Fails(kUnsupported, "index_version 2"));
  entry.set_index_version(0);
  EXPECT_THAT(core::read_history(entry, {}), Fails(kCorrupt, "holds tagged transitions"));
  entry = sound;
  entry.clear_index_details();
  EXPECT_THAT(lineage_under(entry), Fails(kCorrupt, "no history"));
  entry.mutable_index_details()->set_value("\xff");
  EXPECT_THAT(lineage_under(entry), Fails(kCorrupt, "do not decode"));
}

TEST(Ledger, RefusesARecordThatContradictsItself) {
  using Record = pb::ReuseTransition;
  const auto partition = [](Record& r, const char* id, int size) {
    r.clear_ordered_compaction();
    r.mutable_stable_partition()->set_map_id(id);
    r.mutable_stable_partition()->set_map_size_bytes(size);
  };
  const auto survivors = [](Record& r, const core::RowsByFragment& rows) {
    r.mutable_ordered_compaction()->set_survivors(core::encode_survivors(rows));
  };
  const std::vector<std::pair<const char*, std::function<void(Record&)>>> damages = {
      {"no source", [](Record& r) { r.clear_sources(); }},
      {"exactly one mapping", [](Record& r) { r.clear_ordered_compaction(); }},
      {"exactly one mapping", [](Record& r) { r.mutable_stable_partition(); }},
      {"listed twice", [](Record& r) { r.mutable_destinations(0)->set_id(1); }},
      {"too large", [](Record& r) { r.mutable_destinations(0)->set_id(UINT32_MAX); }},
      {"more deleted rows", [](Record& r) { r.mutable_sources(0)->set_num_deleted_rows(3); }},
      {"starts with deleted",
       [](Record& r) { r.mutable_destinations(0)->set_num_deleted_rows(1); }},
      {"4 live rows", [](Record& r) { r.mutable_destinations(0)->set_physical_rows(5); }},
      {"disagree", [&](Record& r) { survivors(r, {{1, {0, 1}}, {2, {0}}}); }},
      {"disagree", [&](Record& r) { survivors(r, {{1, {0, 1}}, {2, {0, 2}}}); }},
      {"is no source", [&](Record& r) { survivors(r, {{1, {0, 1}}, {2, {0, 1}}, {3, {0}}}); }},
      {"cut short", [](Record& r) { r.mutable_ordered_compaction()->set_survivors("\x01"); }},
      {"no uuid", [&](Record& r) { partition(r, "", 1); }},
      {"no size", [&](Record& r) { partition(r, "0123456789abcdef0123456789abcdef", 0); }},
  };
  for (const auto& [message, damage] : damages) {
    pb::ReuseHistory history = example_history();
    damage(*history.mutable_transitions(0));
    EXPECT_THAT(core::Ledger::of(history), Fails(kCorrupt, message));
  }
}

TEST(Ledger, RefusesRecordsThatContradictEachOther) {
  const auto after_1_to_2 = [](const pb::ReuseGroup& second) {
    return core::Ledger::of(tagged_history({record({{1, 4}}, {{2, 4}}), second}));
  };
  EXPECT_THAT(after_1_to_2(record({{3, 4}}, {{2, 4}})), Fails(kCorrupt, "produces fragment 2"));
  EXPECT_THAT(after_1_to_2(record({{1, 4}}, {{3, 4}})), Fails(kCorrupt, "consumes fragment 1"));
  EXPECT_THAT(after_1_to_2(record({{2, 5}}, {{3, 5}})), Fails(kCorrupt, "two sizes"));
  EXPECT_THAT(after_1_to_2(record({{2, 4}}, {{1, 4}})), Fails(kCorrupt, "cycle"));
}

TEST(Coverage, ATaggedHistoryTranslatesAnIndexsSegmentsTogether) {
  const IndexList list = {segment("joint/1", {1}, {{1, 2}}), segment("joint/2", {1}, {{3, 6}}),
                          segment("part", {1}, {{1, 3, 4}}), segment("unknown", {1}, std::nullopt),
                          reuse_entry(example_history())};
  using ::testing::Pair;
  EXPECT_THAT(core::effective_coverage(list, core::Ledger::of(example_history()).value()).value(),
              ElementsAre(Pair("joint", Bitmap{6, 8, 9}), Pair("part", Bitmap{7}),
                          Pair("unknown", std::nullopt)));
}

TEST(Audit, NamesEachProblem) {
  const auto audit = [](const TableVersion& table) {
    return core::audit_indices(*state_of(&table).value(), {});
  };
  const pb::IndexMetadata sound = segment("i", {1}, {{1, 2, 6}});
  const pb::IndexMetadata history = reuse_entry(example_history());
  EXPECT_THAT(audit(table_of({6}, {sound, history})), IsEmpty());
  EXPECT_THAT(audit(table_of({6}, {sound, segment("i/2", {1}, {{6}})})),
              ElementsAre(HasSubstr("both cover fragments {6}")));

  TableVersion table = table_of(
      {1, 6}, {segment("j", {9}, {{6}}), segment("k", {1}, {{21}}), sound, sound, history});
  table.manifest.clear_reader_feature_flags();
  EXPECT_THAT(audit(table),
              ElementsAre(HasSubstr("field 9 is not in the schema"), HasSubstr("has not issued"),
                          HasSubstr("uuid of another"), HasSubstr("{1}, which are live"),
                          HasSubstr("feature flags 0x400")));
}

}  // namespace
}  // namespace tiltyard::indices
