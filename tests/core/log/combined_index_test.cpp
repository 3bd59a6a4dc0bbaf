#include "core/log/combined_index.h"

#include <bit>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "core/base/bytes.h"
#include "core/log/combined_index_set.h"

namespace tiltyard::core {
namespace {

/// Full segments of `records` records each.
std::vector<SegmentName> full_segments(std::uint64_t count, std::uint64_t records) {
  std::vector<SegmentName> names(count);
  for (std::uint64_t i = 0; i < count; ++i)
    names[i] = {.first = i * records, .end = (i + 1) * records, .size = 60 * kMiB};
  return names;
}

/// Carries out every plan, and counts the shards that were written.
CombinedIndexSet combine_all(const std::vector<SegmentName>& names, std::set<ShardName> shards,
                             int& written) {
  const SegmentSet segments = SegmentSet::of(names).value();
  for (;; ++written) {
    CombinedIndexSet set(segments, shards);
    for (const ShardName& name : set.obsolete()) shards.erase(name);
    const auto plan = set.plan(segments, {});
    if (!plan) return {segments, shards};
    shards.insert(plan->index.shard_name(plan->shard));
  }
}

TEST(CombinedIndex, KeepsItsStoredForm) {
  const CombinedIndex index(full_segments(1, 1), 0, 1, 1);
  const UuidKey key("uuid");
  ShardBuilder builder(index, 0);
  builder.add_segment(std::vector<UuidTrace>{{key.tag, 0, 1}});

  const std::string name = absl::StrFormat("%020d-%020d-%016x-1-0.combined1", 0, 1,
                                           hash64(full_segments(1, 1).front().path()));
  std::string page;
  append_integer(page, std::uint32_t{1});
  append_integer(page, key.tag);
  page.resize(4092);
  append_integer(page, crc32c("_tiltyard/log/" + name + std::string(8, '\0') + page));
  EXPECT_EQ(std::move(builder).finish(), page);
  EXPECT_EQ(ShardName::parse(name), index.shard_name(0));
  EXPECT_THAT(index.segments_for(key, page).value(), ::testing::ElementsAre(0));
  EXPECT_THAT(index.segments_for(UuidKey("other"), page).value(), ::testing::IsEmpty());
}

TEST(CombinedIndex, IgnoresNamesThatNoWriterGives) {
  for (const char* tail : {"0-0.combined1", "3-0.combined1", "2-2.combined1", "1-0.combined2",
                           "2147483648-0.combined1", ""}) {
    EXPECT_EQ(ShardName::parse(absl::StrFormat("%020d-%020d-%016x-%s", 0, 1, 2, tail)),
              std::nullopt);
  }
}

TEST(CombinedIndex, APageThatOverflowsGivesNoAnswer) {
  const UuidKey key("uuid");
  for (const std::size_t count : {511, 512, 600}) {
    const CombinedIndex index(full_segments(1, count), 0, 1, 1);
    ShardBuilder builder(index, 0);
    builder.add_segment(std::vector<UuidTrace>(count, {key.tag, 0, 1}));
    const auto [position, size] = index.page_for(key).range;
    const std::string page = std::move(builder).finish().substr(position, size);
    EXPECT_EQ(index.segments_for(key, page).has_value(), count == 511);
  }
}

TEST(CombinedIndexSet, IndicesAndWritesGrowWithTheLogarithmOfTheLog) {
  CombinedIndexSet set;
  int written = 0;
  for (unsigned shards = 5; shards <= 32; ++shards) {
    set = combine_all(full_segments((8 * shards) + 3, 250'000), set.listed(), written);
    EXPECT_EQ(set.usable().size(), std::popcount(shards));
    EXPECT_EQ(set.listed().size(), shards);
  }
  EXPECT_EQ(written, 32 * 6);
}

TEST(CombinedIndexSet, ARepairedSegmentCostsOnlyItsOwnIndex) {
  std::vector<SegmentName> names = full_segments(std::uint64_t{8} * (8 + 4 + 2), 250'000);
  int written = 0;
  const CombinedIndexSet before = combine_all(names, {}, written);
  ++names[70].checksum;
  const CombinedIndexSet stale(SegmentSet::of(names).value(), before.listed());
  EXPECT_EQ(stale.usable().size(), 2);
  EXPECT_EQ(stale.obsolete().size(), 4);
  written = 0;
  EXPECT_EQ(combine_all(names, before.listed(), written).usable().size(), 3);
  EXPECT_EQ(written, 4 * 3);
}

}  // namespace
}  // namespace tiltyard::core
