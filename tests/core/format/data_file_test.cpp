#include "core/format/data_file.h"

#include <absl/strings/str_format.h>

#include "core/base/limits.h"
#include "core/table/data_file_fragment.h"
#include "tests/support/lance_files.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using testing::Fails;
using testing::from_text;
using testing::HollowDataFile;
using testing::IsOk;

std::string field_text(const char* name, int id, int parent, const char* type,
                       const char* more = "nullable: true") {
  return absl::StrFormat("fields { name: '%s' id: %d parent_id: %d logical_type: '%s' %s }", name,
                         id, parent, type, more);
}

constexpr const char* kPackedText = "metadata { key: 'packed' value: 'true' }";

/// `i`, a list `l`, a struct `s` and a packed struct `p`, with ids from `n`.
std::string nested_schema(int n) {
  return field_text("i", n, -1, "int64", "") + field_text("l", n + 1, -1, "list") +
         field_text("item", n + 2, n + 1, "int32") + field_text("s", n + 3, -1, "struct") +
         field_text("a", n + 4, n + 3, "string") + field_text("b", n + 5, n + 3, "int32") +
         field_text("p", n + 6, -1, "struct", kPackedText) + field_text("x", n + 7, n + 6, "int8") +
         field_text("y", n + 8, n + 6, "int8");
}

absl::StatusOr<pb::DataFragment> describe_hollow(const HollowDataFile& file,
                                                 const std::string& table) {
  const std::string bytes = file.bytes();
  const auto footer = parse_data_file_footer(bytes, bytes.size());
  if (!footer.ok()) return footer.status();
  return fragment_of(*footer, "f.lance", from_text<pb::Schema>(table).fields());
}

HollowDataFile hollow_file(const std::string& schema, std::uint32_t columns = 1) {
  return {.schema = from_text<pb::Schema>(schema), .rows = 42, .columns = columns};
}

TEST(DataFile, GivesEveryFieldAColumnInFormat20) {
  const HollowDataFile file = hollow_file(nested_schema(0), 7);
  const auto fragment = describe_hollow(file, nested_schema(10));
  ASSERT_THAT(fragment, IsOk());
  const std::string expected = absl::StrFormat(R"(physical_rows: 42 files {
      path: 'f.lance' fields: [10, 11, 12, 13, 14, 15, 16] column_indices: [0, 1, 2, 3, 4, 5, 6]
      file_major_version: 2 file_size_bytes: %d })",
                                               file.bytes().size());
  EXPECT_EQ(fragment->DebugString(), from_text<pb::DataFragment>(expected).DebugString());
}

TEST(DataFile, GivesOnlyLeavesAColumnInLaterFormats) {
  for (const std::uint16_t minor : {1, 2}) {
    HollowDataFile file = hollow_file(nested_schema(0), 5);
    file.major = 2;
    file.minor = minor;
    const auto fragment = describe_hollow(file, nested_schema(10));
    ASSERT_THAT(fragment, IsOk());
    EXPECT_THAT(fragment->files(0).fields(), ElementsAre(10, 12, 14, 15, 16));
    EXPECT_EQ(fragment->files(0).file_minor_version(), minor);
  }
}

TEST(DataFile, MayReorderFieldsAndLeaveOutNullableOnes) {
  const std::string table = field_text("a", 3, -1, "int64", "") + field_text("b", 4, -1, "int64") +
                            field_text("c", 9, -1, "int64");
  const std::string file =
      field_text("c", 0, -1, "int64", "") + field_text("a", 1, -1, "int64", "");
  const auto fragment = describe_hollow(hollow_file(file, 2), table);
  ASSERT_THAT(fragment, IsOk());
  EXPECT_THAT(fragment->files(0).fields(), ElementsAre(9, 3));
}

TEST(DataFile, NamesTheFieldThatDoesNotFit) {
  const std::string i = field_text("i", 0, -1, "int64", "");
  const std::string s = i + field_text("s", 1, -1, "struct");
  const std::string p = i + field_text("p", 1, -1, "struct", kPackedText);
  const std::vector<std::pair<std::string, std::string>> cases{
      {field_text("i", 0, -1, "int32", ""), "\"i\" is int32 in the file, but int64"},
      {field_text("i", 0, -1, "int64"), "\"i\" is nullable in the file"},
      {field_text("l", 0, -1, "list") + field_text("item", 1, 0, "int32"), "required field \"i\""},
      {i + field_text("l", 1, -1, "list"), "needs exactly one child"},
      {i + field_text("z", 1, -1, "int64"), "no field \"z\""},
      {s + field_text("z", 2, 1, "int64"), "no field \"s.z\""},
      {s + field_text("a", 2, 1, "binary"), "\"s.a\" is binary"},
      {i + field_text("p", 1, -1, "struct", ""), "\"p\" is packed or a blob in only one"},
      {p + field_text("y", 2, 1, "int8") + field_text("x", 3, 1, "int8"), "packed field \"p\""},
      {i + field_text("i", 1, -1, "int64", ""), "named \"i\""},
      {i + field_text("s", 1, 1, "struct"), "no earlier field"},
  };
  for (const auto& [schema, message] : cases) {
    EXPECT_THAT(describe_hollow(hollow_file(schema), nested_schema(0)),
                Fails(absl::StatusCode::kInvalidArgument, message));
  }
}

TEST(DataFile, RefusesWhatCannotBeAFragment) {
  const std::string schema = field_text("i", 0, -1, "int64");
  EXPECT_THAT(describe_hollow(hollow_file(schema, 2), schema),
              Fails(absl::StatusCode::kUnimplemented, "2 columns"));
  HollowDataFile file = hollow_file(schema);
  for (const std::uint64_t rows : {std::uint64_t{0}, kMaxFragmentRows + 1}) {
    file.rows = rows;
    EXPECT_THAT(describe_hollow(file, schema), Fails(absl::StatusCode::kInvalidArgument, "rows"));
  }
  file.minor = 2;
  EXPECT_THAT(describe_hollow(file, schema), Fails(absl::StatusCode::kUnimplemented, "0.2"));

  std::string deep;
  for (int id = 0; id <= static_cast<int>(kMaxSchemaDepth); ++id) {
    deep += field_text("s", id, id - 1, "struct");
  }
  EXPECT_THAT(describe_hollow(hollow_file(deep), deep),
              Fails(absl::StatusCode::kInvalidArgument, "deep"));
  EXPECT_THAT(fragment_of({}, "../f.lance", {}), Fails(absl::StatusCode::kInvalidArgument, "path"));
}

TEST(DataFile, AsksForMoreOfItsTailUntilItHasTheSchema) {
  HollowDataFile file = hollow_file(nested_schema(0));
  file.filler = 2 * kDataFileTailGuess;
  const std::string bytes = file.bytes();
  const auto last = [&](std::size_t n) { return std::string_view(bytes).substr(bytes.size() - n); };
  std::vector<std::uint64_t> asked{0};
  for (int round = 0; round < 4; ++round) {
    asked.push_back(data_file_tail_needed(last(asked.back()), bytes.size()).value());
  }
  const std::uint64_t enough = bytes.size() - 64;
  EXPECT_THAT(asked, ElementsAre(0, 40, 56, enough, enough));
  EXPECT_EQ(data_file_tail_needed(last(kDataFileTailGuess), bytes.size()).value(), enough);
  EXPECT_EQ(parse_data_file_footer(last(enough), bytes.size()).value().rows, 42);
  EXPECT_THAT(parse_data_file_footer(last(enough - 1), bytes.size()),
              Fails(absl::StatusCode::kDataLoss, "were read"));
  EXPECT_THAT(data_file_tail_needed(bytes, 4 * kMaxDataFileTailBytes),
              Fails(absl::StatusCode::kUnimplemented, "from its end"));
}

TEST(DataFile, SurvivesDamageAtEveryByte) {
  const HollowDataFile file = hollow_file(nested_schema(0), 7);
  const std::string whole = file.bytes();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_FALSE(parse_data_file_footer(whole.substr(0, at), at).ok()) << at;
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x41);
    const auto footer = parse_data_file_footer(damaged, damaged.size());
    if (!footer.ok()) continue;
    const auto fragment = fragment_of(*footer, "f.lance", file.schema.fields());
    if (!fragment.ok()) continue;
    EXPECT_THAT(fragment->files(0).fields(), ElementsAreArray({0, 1, 2, 3, 4, 5, 6})) << at;
  }
}

}  // namespace
}  // namespace tiltyard::core
