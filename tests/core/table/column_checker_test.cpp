#include "core/table/column_checker.h"

#include <absl/strings/str_format.h>

#include "core/base/bytes.h"
#include "core/table/data_file_fragment.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using testing::Fails;
using testing::from_text;
using ::testing::IsEmpty;
using testing::IsOk;
using ::testing::Pair;

class Columns : public ::testing::Test {
 protected:
  static std::string field(const char* name, int id, const char* type = "int64", int parent = -1,
                           const char* key = nullptr, const char* value = "true") {
    const std::string metadata =
        key == nullptr ? "" : absl::StrFormat("metadata { key: '%s' value: '%s' }", key, value);
    return absl::StrFormat("fields { name: '%s' id: %d parent_id: %d logical_type: '%s' %s }", name,
                           id, parent, type, metadata);
  }

  static DataFileFooter footer(const std::string& schema, std::uint32_t columns) {
    return {.schema = encode(from_text<pb::Schema>(schema)),
            .rows = 1,
            .version = {2, 2},
            .columns = columns};
  }

  /// The entry lists `ids` for the file's columns, in order.
  static absl::StatusOr<CheckedColumns> check(const std::string& file, const std::string& table,
                                              const FieldIds& ids) {
    pb::DataFile entry;
    for (const std::int32_t id : ids) {
      entry.add_column_indices(entry.fields_size());
      entry.add_fields(id);
    }
    return ColumnChecker().check(entry, from_text<pb::Schema>(table).fields(),
                                 footer(file, ids.size()));
  }

  static auto refused(const char* text) { return Fails(absl::StatusCode::kInvalidArgument, text); }
};

TEST_F(Columns, AreMatchedByTheEntryAndNotByTheIdsInTheFile) {
  const std::string table = field("a", 5) + field("b", 7) + field("c", 8);
  const std::string file = field("b", 0) + field("a", 1);
  EXPECT_THAT(check(file, table, {7, 5}).value().other_names, IsEmpty());
  EXPECT_THAT(check(file, table, {5, 7}).value().other_names,
              ElementsAre(Pair(5, "b"), Pair(7, "a")));
  EXPECT_THAT(check(file, table, {kTombstone, 99}).value().other_names, IsEmpty());
  EXPECT_THAT(check(field("a", 0, "int32"), table, {5}), refused("\"a\" is int32"));
}

TEST_F(Columns, MustHaveTheSameAncestors) {
  const std::string table = field("s", 0, "struct") + field("x", 1, "int64", 0) +
                            field("l", 2, "list") + field("item", 3, "int64", 2);
  const auto under = [](const char* parent, const char* type, const char* child) {
    return field(parent, 0, type) + field(child, 1, "int64", 0);
  };
  EXPECT_THAT(check(under("t", "struct", "x"), table, {1}).value().other_names,
              ElementsAre(Pair(0, "t")));
  EXPECT_THAT(check(under("l", "list", "element"), table, {3}).value().other_names, IsEmpty());
  EXPECT_THAT(check(under("l", "large_list", "item"), table, {3}), refused("is large_list"));
  EXPECT_THAT(check(field("x", 0), table, {1}), refused("listed as the table's \"s.x\""));
}

TEST_F(Columns, OfAPackedStructMustHaveItsMembersInOrder) {
  const std::string parent = field("p", 0, "struct", -1, "packed");
  const std::string x = field("x", 1, "int8", 0);
  const std::string y = field("y", 2, "int8", 0);
  EXPECT_THAT(check(parent + x + y, parent + x + y, {0}).value().other_names, IsEmpty());
  EXPECT_THAT(check(parent + y + x, parent + x + y, {0}).value().other_names,
              ElementsAre(Pair(1, "y"), Pair(2, "x")));
  EXPECT_THAT(check(parent + x, parent + x + y, {0}), refused("has 1 members"));
  EXPECT_THAT(check(field("p", 0, "struct"), parent + x, {0}), refused("packed or a blob"));
}

TEST_F(Columns, OfBlobsAreStoredWithOtherChildrenThanTheTableHas) {
  const std::string file = field("b", 0, "struct", -1, kBlobKey) + field("kind", -1, "uint8") +
                           field("size", -1, "uint64") + field("z", 3);
  const std::string table = field("z", 4) +
                            field("b", 5, "struct", -1, kExtensionKey, kBlobExtension) +
                            field("data", 6, "large_binary", 5) + field("uri", 7, "string", 5);
  EXPECT_THAT(check(file, table, {5, 4}).value().blob_columns, ElementsAre(0));
  const auto fragment = fragment_of(footer(file, 2), "f", from_text<pb::Schema>(table).fields());
  ASSERT_THAT(fragment, IsOk());
  EXPECT_THAT(fragment->files(0).fields(), ElementsAre(5, 4));

  const std::string binary = field("b", 5, "large_binary", -1, kBlobKey);
  EXPECT_THAT(check(binary, table, {5}).value().blob_columns, IsEmpty());
  EXPECT_THAT(check(file, binary, {5, kTombstone}), refused("is struct"));
  EXPECT_THAT(check(field("z", 0) + field("kind", -1), table, {4}), refused("negative id"));
}

TEST_F(Columns, ThatAreNumberedInAnotherWayAreUnsupported) {
  EXPECT_THAT(check(field("a", 0), field("a", 0), {0, kTombstone}),
              Fails(absl::StatusCode::kUnimplemented, "2 columns"));
}

TEST_F(Columns, OfManySchemasDoNotConfuseOneChecker) {
  const auto table = from_text<pb::Schema>(field("c0", 0));
  const auto entry = from_text<pb::DataFile>("fields: 0 column_indices: 0");
  ColumnChecker checker;
  for (int i = 0; i < 40; ++i) {
    const std::string name = "c" + std::to_string(i % 2 == 0 ? 0 : i);
    const auto checked = checker.check(entry, table.fields(), footer(field(name.c_str(), 0), 1));
    EXPECT_EQ(checked.value().other_names.empty(), i % 2 == 0) << i;
  }
}

}  // namespace
}  // namespace tiltyard::core
