#include "core/format/row_ids.h"

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "core/base/bytes.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"
#include "tiltyard/row_ids.pb.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using testing::Fails;
using Numbers = std::vector<std::uint64_t>;

std::string one_segment(const std::string& text) {
  return encode(testing::from_text<pb::RowIdSequence>("segments {" + text + "}"));
}

TEST(RowIds, ReadsEveryEncodingAsIdsAndAsTheLengthOfAStamp) {
  const std::vector<std::pair<const char*, Numbers>> cases = {
      {"range { start: 3 end: 6 }", {3, 4, 5}},
      {R"(range_with_holes { start: 3 end: 7 holes { u16 { base: 3 offsets: "\0\0\2\0" } } })",
       {4, 6}},
      {R"(range_with_bitmap { end: 10 bitmap: "\x75\x03" })", {0, 2, 4, 5, 6, 8, 9}},
      {R"(sorted_array { u32 { base: 7 offsets: "\0\0\0\0\0\0\1\0" } })", {7, 65543}},
      {R"(array { u64 { offsets: "\0\0\0\0\1\0\0\0\2\0\0\0\0\0\0\0" } })", {1ULL << 32, 2}},
  };
  for (const auto& [text, ids] : cases) {
    SCOPED_TRACE(text);
    EXPECT_EQ(parse_row_ids(one_segment(text)).value().values(), ids);
    const auto stamps = testing::from_text<pb::RowVersionSequence>(
        std::string("runs { version: 9 span {") + text + "} }");
    EXPECT_EQ(parse_row_versions(encode(stamps)).value(), RowVersions(9, ids.size()));
  }
}

TEST(RowIds, RefusesMalformedSegments) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"", "no known encoding"},
      {"array {}", "no known encoding"},
      {"range { start: 6 end: 3 }", "back to 3"},
      {"range { end: 4294967297 }", "more rows than"},
      {R"(range_with_holes { end: 4 holes { u16 { offsets: "\4\0" } } })", "hole 4"},
      {R"(range_with_holes { end: 4 holes { u16 { offsets: "\1\0\1\0" } } })", "hole 1"},
      {R"(range_with_bitmap { end: 9 bitmap: "\xff" })", "does not fit"},
      {R"(array { u16 { offsets: "\1" } })", "has 1 bytes"},
      {R"(array { u16 { base: 18446744073709551615 offsets: "\1\0" } })", "overflows"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(parse_row_ids(one_segment(text)), Fails(absl::StatusCode::kDataLoss, message));
  }
  EXPECT_THAT(parse_row_ids("\xff"), Fails(absl::StatusCode::kDataLoss, "not a row id"));
}

TEST(RowIds, WritesTheSmallerEncoding) {
  const auto form_of = [](const Numbers& ids) {
    pb::RowIdSequence message;
    EXPECT_TRUE(decode(serialize(RowIds::of(ids)), message));
    return message.segments(0).form_case();
  };
  EXPECT_EQ(form_of({4, 5, 6}), pb::U64Segment::kRange);
  EXPECT_EQ(form_of({4, 6, 9}), pb::U64Segment::kRangeWithBitmap);
  EXPECT_EQ(form_of({4, 600, 9000}), pb::U64Segment::kSortedArray);
  EXPECT_EQ(form_of({6, 4}), pb::U64Segment::kArray);
}

TEST(RowIds, RandomSequencesSurviveWriting) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    RowIds ids;
    RowVersions versions;
    std::uint64_t next = 0;
    for (auto runs = random() % 8; runs > 0; --runs) {
      next = (round % 2 == 0 ? next : 0) + (random() >> (20 + random() % 44));
      const std::uint64_t count = 1 + random() % (round % 3 == 0 ? 300 : 3);
      ids.append(next, count);
      versions.append(random() % 3, count);
      next += count;
    }
    ASSERT_EQ(parse_row_ids(serialize(ids)).value(), ids);
    ASSERT_EQ(parse_row_versions(serialize(versions)).value(), versions);
  }
}

TEST(RowIds, EditsCostRunsAndNotRows) {
  const RowVersions huge = RowVersions(2, 1ULL << 32).with({7}, 5).value();
  EXPECT_EQ(huge.runs().size(), 3);
  EXPECT_EQ(parse_row_versions(serialize(huge)).value().at(7), 5);
  EXPECT_THAT(RowIds(10, 5).only({0, 2, 3}).value().values(), ElementsAre(10, 12, 13));
  EXPECT_FALSE(RowIds(10, 5).only({5}).ok());
  EXPECT_THAT(RowIds(10, 5).without({0, 3}).value().values(), ElementsAre(11, 12, 14));
  EXPECT_THAT(RowIds(10, 5).without({5}), Fails(absl::StatusCode::kInvalidArgument, "past"));
}

TEST(RowIds, AFragmentHasOneOfEachForEachRow) {
  auto fragment = testing::from_text<pb::DataFragment>("id: 4 physical_rows: 3");
  EXPECT_EQ(created_at_of(fragment).value(), RowVersions(1, 3));
  fragment.set_inline_row_ids(serialize(RowIds(0, 2)));
  EXPECT_THAT(row_ids_of(fragment), Fails(absl::StatusCode::kDataLoss, "3 rows but 2 row ids"));
  fragment.mutable_external_row_ids();
  EXPECT_THAT(row_ids_of(fragment), Fails(absl::StatusCode::kUnimplemented, "fragment 4"));
}

}  // namespace
}  // namespace tiltyard::core
