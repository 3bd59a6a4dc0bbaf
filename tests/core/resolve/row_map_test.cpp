#include "core/change/row_map.h"

#include <algorithm>
#include <random>

#include "core/format/row_ids.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using testing::Fails;
using testing::IsOk;

/// A rewrite, with the truth about where its rows went. Row ids are the old addresses.
struct ModelRewrite {
  void add_old(std::uint32_t id, std::uint32_t rows, const Bitmap& deleted) {
    pb::DataFragment& fragment = *group.add_old_fragments();
    fragment.set_id(id);
    fragment.set_physical_rows(rows);
    fragment.set_inline_row_ids(serialize(RowIds(RowAddress{id, 0}.bits(), rows)));
    const Bitmap live = Bitmap::below(rows) - deleted;
    if (!live.empty()) survivors[id] = live;
    for (const std::uint32_t offset : live.values()) sources.push_back({id, offset});
  }

  /// Fills a new fragment with the next of `sources`.
  void add_new(std::uint32_t rows) {
    RowIds ids;
    for (std::uint32_t offset = 0; offset < rows; ++offset) {
      const RowAddress source = sources[destinations.size()];
      destinations[source] = {static_cast<std::uint32_t>(group.new_fragments_size()), offset};
      ids.append(source.bits());
    }
    pb::DataFragment& fragment = *group.add_new_fragments();
    fragment.set_physical_rows(rows);
    fragment.set_inline_row_ids(serialize(ids));
  }

  RowsByFragment translate(std::uint32_t id, const Bitmap& offsets) const {
    RowsByFragment rows;
    for (const std::uint32_t offset : offsets.values()) {
      const auto to = destinations.find({id, offset});
      if (to != destinations.end()) rows[to->second.fragment].add(to->second.offset);
    }
    return rows;
  }

  pb::RewriteGroup group;
  RowsByFragment survivors;
  std::vector<RowAddress> sources;
  std::map<RowAddress, RowAddress> destinations;
};

Bitmap random_offsets(std::mt19937& random, std::uint32_t count, std::uint32_t end) {
  Bitmap offsets;
  for (std::uint32_t i = 0; i < count; ++i) offsets.add(random() % end);
  return offsets;
}

ModelRewrite random_rewrite(std::mt19937& random, bool shuffled) {
  ModelRewrite model;
  model.add_old(9, 700, random_offsets(random, 200, 700));
  model.add_old(2, 5, Bitmap::below(5));
  model.add_old(4, 1 + (random() % 50), random_offsets(random, 10, 50));
  if (shuffled) std::ranges::shuffle(model.sources, random);
  for (std::size_t left = model.sources.size(); left > 0;) {
    const auto rows = static_cast<std::uint32_t>(1 + (random() % left));
    model.add_new(rows);
    left -= rows;
  }
  return model;
}

ModelRewrite small_rewrite() {
  ModelRewrite model;
  model.add_old(0, 4, {1});
  model.add_old(1, 3, {});
  model.add_new(4);
  model.add_new(2);
  return model;
}

TEST(RowMap, FillsNewFragmentsWithTheSurvivorsInOrder) {
  const ModelRewrite model = small_rewrite();
  RowsByFragment with_another_group = model.survivors;
  with_another_group[8] = {0};
  const RowMap map = RowMap::in_order(model.group, with_another_group).value();
  EXPECT_EQ(map.translate(0, {0, 1, 3}), (RowsByFragment{{0, {0, 2}}}));
  EXPECT_EQ(map.translate(1, {0, 1, 2}), (RowsByFragment{{0, {3}}, {1, {0, 1}}}));
  EXPECT_EQ(map.translate(0, {1}), RowsByFragment());
  EXPECT_EQ(map.translate(8, {0}), RowsByFragment());
  EXPECT_EQ(*map.survivors_of(0), (Bitmap{0, 2, 3}));
  EXPECT_EQ(map.survivors_of(8), nullptr);
}

TEST(RowMap, AgreesWithAModelHoweverItWasMade) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const bool shuffled = round % 2 == 1;
    const ModelRewrite model = random_rewrite(random, shuffled);
    std::vector maps{RowMap::from_sources(model.group, model.survivors, model.sources).value(),
                     RowMap::from_row_ids(model.group, model.survivors).value()};
    if (!shuffled) maps.push_back(RowMap::in_order(model.group, model.survivors).value());
    maps.push_back(RowMap::from_proto(model.group, maps.back().to_proto()).value());
    for (const RowMap& map : maps) {
      EXPECT_EQ(map.keeps_order(), !shuffled);
      EXPECT_EQ(map.survivors_of(2), nullptr);
      for (const std::uint32_t count : {1, 1, 1, 30, 2000}) {
        const Bitmap offsets = random_offsets(random, count, 700);
        for (const std::uint32_t id : {2, 4, 9}) {
          ASSERT_EQ(map.translate(id, offsets), model.translate(id, offsets));
        }
      }
    }
  }
}

TEST(RowMap, SpansMoreRowsThanAnOffsetHolds) {
  constexpr std::uint32_t kRows = 3'000'000'000;
  pb::RewriteGroup group;
  for (const std::uint32_t id : {0, 1}) group.add_old_fragments()->set_id(id);
  for (int i = 0; i < 3; ++i) group.add_new_fragments()->set_physical_rows(2'000'000'000);
  const auto map = RowMap::in_order(group, {{0, Bitmap::below(kRows)}, {1, Bitmap::below(kRows)}});
  ASSERT_THAT(map, IsOk());
  EXPECT_EQ(map->translate(1, {0, kRows - 1}),
            (RowsByFragment{{1, {1'000'000'000}}, {2, {1'999'999'999}}}));
}

TEST(RowMap, RefusesRowsThatDoNotAddUp) {
  ModelRewrite model = small_rewrite();
  model.survivors[0].add(1);
  EXPECT_THAT(RowMap::in_order(model.group, model.survivors),
              Fails(absl::StatusCode::kInvalidArgument, "7 live rows, but its new ones hold 6"));
  model.group.mutable_old_fragments(1)->set_id(0);
  EXPECT_THAT(RowMap::in_order(model.group, model.survivors),
              Fails(absl::StatusCode::kInvalidArgument, "fragment 0 twice"));
}

TEST(RowMap, RefusesSourcesThatAreNotTheSurvivors) {
  const ModelRewrite model = small_rewrite();
  const std::vector<std::pair<RowAddress, std::string>> cases{
      {{0, 0}, "row 0:0 twice"},
      {{0, 1}, "0:1 twice, or"},
      {{5, 0}, "leaves out the live row 1:2"}};
  for (const auto& [last, message] : cases) {
    auto sources = model.sources;
    sources.back() = last;
    EXPECT_THAT(RowMap::from_sources(model.group, model.survivors, sources),
                Fails(absl::StatusCode::kInvalidArgument, message));
  }
  EXPECT_THAT(RowMap::from_sources(model.group, model.survivors, {{0, 0}}),
              Fails(absl::StatusCode::kInvalidArgument, "1 sources for 6 new rows"));
}

TEST(RowMap, RefusesRowIdsThatAreNotTheSurvivors) {
  ModelRewrite model = small_rewrite();
  model.group.mutable_new_fragments(1)->set_inline_row_ids(serialize(RowIds(1, 2)));
  EXPECT_THAT(RowMap::from_row_ids(model.group, model.survivors),
              Fails(absl::StatusCode::kInvalidArgument, "row id 1 "));
  model.group.mutable_new_fragments(1)->clear_inline_row_ids();
  EXPECT_FALSE(RowMap::from_row_ids(model.group, model.survivors).ok());
}

TEST(RowMap, RefusesAStoredMappingThatDoesNotFitItsGroup) {
  const ModelRewrite model = small_rewrite();
  pb::RowMapping mapping = RowMap::in_order(model.group, model.survivors).value().to_proto();
  EXPECT_THAT(RowMap::from_proto({}, mapping), Fails(absl::StatusCode::kInvalidArgument, "hold 0"));
  mapping.mutable_survivors(0)->set_offsets("junk");
  EXPECT_THAT(RowMap::from_proto(model.group, mapping), Fails(absl::StatusCode::kDataLoss, "Roar"));
  for (const std::uint64_t source : {0, 1, 2, 3, 4, 5, 5}) mapping.add_sources(source);
  EXPECT_THAT(RowMap::from_proto(model.group, mapping), Fails(absl::StatusCode::kDataLoss, "both"));
  mapping.clear_survivors();
  EXPECT_THAT(RowMap::from_proto(model.group, mapping),
              Fails(absl::StatusCode::kInvalidArgument, "7 sources"));
}

}  // namespace
}  // namespace tiltyard::core
