// Rows from the C Data Interface and from the builder. Arrow IPC is tested against pyarrow.
#include <deque>
#include <limits>

#include <gtest/gtest.h>

#include "core/change/digest.h"
#include "core/change/row_write.h"
#include "core/columns/arrow_abi.h"
#include "core/columns/batch.h"
#include "tests/support/status_matchers.h"
#include "tiltyard/rows.h"

namespace tiltyard::core {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using testing::Fails;
using testing::IsOk;

/// An array as a producer holds it. An empty buffer is exported as a null pointer.
struct Produced {
  std::string format;
  std::int64_t length = 0;
  std::vector<std::string> buffers;
  std::vector<Produced> children;
  std::int64_t offset = 0;
  std::string name = "x";
};

class Exported {
 public:
  explicit Exported(Produced batch) : batch_(std::move(batch)) { add(batch_); }

  absl::StatusOr<Rows> import() {
    return Rows::from_arrow(&nodes_.front().schema, &nodes_.front().array);
  }
  ArrowSchema& schema() { return nodes_.front().schema; }
  ArrowArray& array() { return nodes_.front().array; }

 private:
  struct Node {
    ArrowSchema schema{};
    ArrowArray array{};
    std::vector<ArrowSchema*> schemas;
    std::vector<ArrowArray*> arrays;
    std::vector<const void*> buffers;
  };

  Node& add(const Produced& produced) {
    Node& node = nodes_.emplace_back();
    for (const Produced& child : produced.children) {
      Node& added = add(child);
      node.schemas.push_back(&added.schema);
      node.arrays.push_back(&added.array);
    }
    for (const std::string& buffer : produced.buffers)
      node.buffers.push_back(buffer.empty() ? nullptr : buffer.data());
    node.schema = {.format = produced.format.c_str(),
                   .name = produced.name.c_str(),
                   .flags = kArrowNullable,
                   .n_children = std::ssize(node.schemas),
                   .children = node.schemas.data(),
                   .release = [](ArrowSchema* schema) { schema->release = nullptr; }};
    node.array = {.length = produced.length,
                  .null_count = -1,
                  .offset = produced.offset,
                  .n_buffers = std::ssize(node.buffers),
                  .n_children = std::ssize(node.arrays),
                  .buffers = node.buffers.data(),
                  .children = node.arrays.data(),
                  .release = [](ArrowArray* array) { array->release = nullptr; }};
    return node;
  }

  Produced batch_;
  std::deque<Node> nodes_;
};

Produced batch_of(Produced column) { return {"+s", column.length, {""}, {std::move(column)}}; }
absl::StatusOr<Rows> import_column(Produced column) {
  return Exported(batch_of(std::move(column))).import();
}
const Column& only_column(const Rows& rows) { return rows.batch()->values.children.at(0); }
std::string int32s(const std::vector<std::int32_t>& values) {
  return {reinterpret_cast<const char*>(values.data()), 4 * values.size()};
}

TEST(ArrowInput, AddsUpTheOffsetsOfSlicesAtEveryLevel) {
  const Produced items{"i", 9, {"", int32s({0, 1, 2, 3, 4, 5, 6, 7, 8, 9})}, {}, /*offset=*/1};
  const Produced vectors{"+w:2", 3, {"\x0b"}, {items}, /*offset=*/1, "vectors"};
  const Produced flags{"b", 3, {"", {'\x00', '\x04'}}, {}, /*offset=*/8, "flags"};
  const Rows rows = Exported({"+s", 2, {""}, {vectors, flags}, /*offset=*/1}).import().value();
  const std::vector<Column>& columns = rows.batch()->values.children;
  EXPECT_THAT(columns[0].valid, ElementsAre(0, 1));
  EXPECT_EQ(columns[0].data, int32s({0, 0, 7, 8}));
  EXPECT_THAT(columns[1].data, ElementsAre(0, 1));
}

TEST(ArrowInput, HasTheDigestOfTheSameValuesFromTheBuilder) {
  const Rows imported = import_column({"i", 1, {"", int32s({7})}}).value();
  const Rows built = RowsBuilder({{"x", "int32"}}).add({7}).finish().value();
  EXPECT_EQ(digest_of(RowWrite{.rows = imported.batch()}),
            digest_of(RowWrite{.rows = built.batch()}));
}

TEST(ArrowInput, DropsWhatIsHiddenUnderANull) {
  const Produced texts{"u",
                       3,
                       {"", int32s({0, 1, 2, 3}),
                        "a\xff"
                        "c"}};
  EXPECT_THAT(import_column(texts),
              Fails(StatusCode::kInvalidArgument, "column \"x\", row 1: the text is not UTF-8"));

  const Rows in_list = import_column({"+l", 3, {"\x05", int32s({0, 1, 2, 3})}, {texts}}).value();
  EXPECT_THAT(only_column(in_list).ends, ElementsAre(1, 1, 2));
  EXPECT_EQ(only_column(in_list).children[0].data, "ac");
  const Rows in_struct = import_column({"+s", 3, {"\x05"}, {texts}}).value();
  EXPECT_THAT(only_column(in_struct).children[0].valid, ElementsAre(1, 0, 1));
  EXPECT_EQ(only_column(in_struct).children[0].data, "ac");
}

TEST(ArrowInput, NamesTheColumnAndRowOfAFault) {
  const auto in_lists = [](Produced member) {
    member.name = "inner";
    return import_column(
        {"+l", 3, {"", int32s({0, 0, 1, 3})}, {{"+s", 3, {""}, {std::move(member)}}}});
  };
  const auto at = [](const std::string& what) { return Fails(StatusCode::kInvalidArgument, what); };
  EXPECT_THAT(in_lists({"u", 3, {"", int32s({0, 1, 2, 3}), "abc"}}), IsOk());
  EXPECT_THAT(in_lists({"u", 3, {"", int32s({0, 2, 1, 3}), "abc"}}),
              at("\"x.inner\", row 2: its offsets, 2 and 1"));
  EXPECT_THAT(in_lists({"u", 3, {"", int32s({-1, 0, 1, 3}), "abc"}}),
              at("\"x.inner\", row 1: its offsets"));
  EXPECT_THAT(in_lists({"u", 3, {"", int32s({0, 1, 2, 3}), "a\xc3\xa9"}}),
              at("\"x.inner\", row 2: the text"));
  EXPECT_THAT(in_lists({"i", 2, {"", int32s({0, 1})}}),
              at("\"x.inner\", row 2: the array ends too soon"));
  EXPECT_THAT(in_lists({"i", 3, {"", ""}}),
              at("\"x.inner\", row 1: the value buffer is too short"));
  EXPECT_THAT(in_lists({"i", 3, {""}}), at("do not fit its type"));
  EXPECT_THAT(import_column({"+l", 1, {"", int32s({0, 4})}, {{"c", 3, {"", "abc"}}}}),
              at("\"x\", row 0: its offsets, 0 and 4"));
  EXPECT_THAT(Exported({"+s", 2, {"\x01"}, {{"c", 2, {"", "ab"}}}}).import(),
              at("row 1 is itself null"));
  EXPECT_THAT(Exported({"+s", 0, {""}, {{"c", 0, {"", ""}}, {"c", 0, {"", ""}}}}).import(),
              at("two columns are named \"x\""));
}

TEST(ArrowInput, RefusesOtherTypesByName) {
  const auto named = [](const std::string& what) {
    return Fails(StatusCode::kUnimplemented, "column \"x\": unsupported: " + what);
  };
  const Produced flag{"b", 0, {"", ""}};
  EXPECT_THAT(import_column({"vu"}), named("a string view"));
  EXPECT_THAT(import_column({"n"}), named("the type null"));
  EXPECT_THAT(import_column({"+m", 0, {}, {flag}}), named("a map"));
  EXPECT_THAT(import_column({"+s"}), named("a struct without fields"));
  EXPECT_THAT(import_column({"+w:2", 0, {}, {flag}}), named("the type fixed_size_list:bool:2"));
  EXPECT_THAT(import_column({"w:0"}), named("the type fixed_size_binary:0"));
  EXPECT_THAT(import_column({"d:9,2,32"}), named("the type decimal:32:9:2"));
  EXPECT_THAT(import_column({"d:39,2"}), named("the type decimal:128:39:2"));
}

TEST(ArrowInput, RefusesRowsPastTheLimitsBeforeReadingThem) {
  EXPECT_THAT(import_column({"w:1024", 16'385, {"", "?"}}),
              Fails(StatusCode::kUnimplemented, "16777216 bytes"));
  EXPECT_THAT(import_column({"c", kMaxRowsCount + 1, {"", "?"}}),
              Fails(StatusCode::kUnimplemented, "2097152 rows"));
}

TEST(ArrowInput, ReleasesBothRootsWhateverHappens) {
  for (const char* format : {"c", "?"}) {
    Exported exported(batch_of({format, 1, {"", "a"}}));
    EXPECT_EQ(exported.import().ok(), format[0] == 'c');
    EXPECT_EQ(exported.schema().release, nullptr);
    EXPECT_EQ(exported.array().release, nullptr);
    EXPECT_THAT(exported.import(), Fails(StatusCode::kInvalidArgument, "has been released"));
  }
  EXPECT_THAT(Rows::from_arrow(nullptr, nullptr), Fails(StatusCode::kInvalidArgument, "missing"));
}

TEST(ArrowInput, GivesTheSchemaOfANewTable) {
  const std::string mark = "lance-schema:unenforced-primary-key";
  const std::string metadata =
      int32s({1, static_cast<int>(mark.size())}) + mark + int32s({4}) + "true";
  Exported exported(
      {"+s",
       0,
       {},
       {{.format = "tsu:+05:30", .name = "at"}, {"+L", 0, {}, {{"+s", 0, {}, {{"d:20,3"}}}}}}});
  exported.schema().children[0]->metadata = metadata.data();
  const pb::Schema schema = schema_from_arrow(&exported.schema()).value();
  std::vector<std::string> fields;
  for (const pb::Field& field : schema.fields())
    fields.push_back(std::to_string(field.id()) + ' ' + std::to_string(field.parent_id()) + ' ' +
                     field.logical_type());
  EXPECT_THAT(fields, ElementsAre("0 -1 timestamp:us:+05:30", "1 -1 large_list.struct",
                                  "2 1 struct", "3 2 decimal:128:20:3"));
  EXPECT_TRUE(schema.fields(0).unenforced_primary_key());

  exported.schema().children[0]->name = "a.b";
  EXPECT_THAT(schema_from_arrow(&exported.schema()),
              Fails(StatusCode::kInvalidArgument, "named \"a.b\""));
}

absl::StatusOr<std::string> bytes_as(const std::string& type, const RowsBuilder::Value& value) {
  absl::StatusOr<Rows> rows = RowsBuilder({{"x", type}}).add({value}).finish();
  if (!rows.ok()) return rows.status();
  return only_column(*rows).data;
}

TEST(RowsBuilder, TakesEachValueThatFitsItsType) {
  EXPECT_EQ(*bytes_as("int8", -128), "\x80");
  EXPECT_EQ(*bytes_as("uint8", 255), "\xff");
  EXPECT_EQ(*bytes_as("uint64", std::numeric_limits<std::uint64_t>::max()), std::string(8, '\xff'));
  EXPECT_EQ(*bytes_as("date32:day", std::optional(-1)), int32s({-1}));
  EXPECT_EQ(*bytes_as("float", 1.0), int32s({0x3f80'0000}));
  EXPECT_EQ(*bytes_as("bool", true), "\x01");
  EXPECT_EQ(*bytes_as("fixed_size_binary:3", "abc"), "abc");
  EXPECT_EQ(*bytes_as("fixed_size_list:float:2", std::vector{1.0F, 0.0F}),
            int32s({0x3f80'0000, 0}));
  EXPECT_EQ(*bytes_as("int32", std::nullopt), int32s({0}));
}

TEST(RowsBuilder, RefusesAnyOtherValueOrType) {
  const std::vector<float> three(3);
  const std::vector<std::pair<std::string, RowsBuilder::Value>> misfits = {
      {"int8", 128},
      {"int8", -129},
      {"uint64", -1},
      {"int64", std::uint64_t{1} << 63},
      {"int32", "four"},
      {"int64", 1.0},
      {"double", 1},
      {"float", 1e300},
      {"bool", 1},
      {"uint8", true},
      {"string", 1},
      {"string", "\xff"},
      {"fixed_size_binary:3", "ab"},
      {"fixed_size_list:float:2", three}};
  for (const auto& [type, value] : misfits)
    EXPECT_THAT(bytes_as(type, value), Fails(StatusCode::kInvalidArgument, "column \"x\", row 0"))
        << type;
  for (const char* type : {"int", "list", "timestamp:us",
                           "timestamp:us:", "date32:", "fixed_size_binary: 3", "large_int8"})
    EXPECT_THAT(bytes_as(type, 1), Fails(StatusCode::kUnimplemented, type));
}

TEST(RowsBuilder, ReportsTheFirstFaultAndThenStartsAfresh) {
  RowsBuilder builder({{"id", "int64"}, {"name", "string"}});
  builder.add({1, "one"}).add({2}).add({"three", 3});
  EXPECT_THAT(builder.finish(),
              Fails(StatusCode::kInvalidArgument, "row 1 has 1 values for 2 columns"));
  const Rows rows = builder.add({4, nullptr}).add({5, "five"}).finish().value();
  EXPECT_THAT(rows.batch()->values.children[1].ends, ElementsAre(0, 4));
  EXPECT_THAT(rows.batch()->values.children[1].valid, ElementsAre(0, 1));
  EXPECT_EQ(builder.finish()->size(), 0);
}

}  // namespace
}  // namespace tiltyard::core
