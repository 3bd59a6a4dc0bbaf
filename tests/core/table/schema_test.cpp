#include "core/table/schema.h"

#include <gmock/gmock.h>

#include "core/base/limits.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct FieldSpec {
  const char* name;
  int id;
  int parent;
};

Fields fields_of(const std::vector<FieldSpec>& specs) {
  Fields fields;
  for (const auto& [name, id, parent] : specs) {
    pb::Field& field = *fields.Add();
    field.set_name(name);
    field.set_id(id);
    field.set_parent_id(parent);
    field.set_logical_type("int64");
  }
  return fields;
}

TEST(FieldTree, FindsRelatives) {
  Fields fields = fields_of({{"a", 0, -1}, {"s", 2, -1}, {"t", 3, 2}, {"x", 7, 3}, {"y", 4, 2}});
  (*fields[2].mutable_metadata())["packed"] = "true";
  const FieldTree tree(fields);
  EXPECT_THAT(check_schema(fields), testing::IsOk());
  EXPECT_THAT(tree.descendants(2), ElementsAre(3, 4, 7));
  EXPECT_THAT(tree.ancestors(7), ElementsAre(3, 2));
  EXPECT_THAT(tree.descendants(1), IsEmpty());
  EXPECT_EQ(tree.path(7), "s.t.x");
  EXPECT_EQ(tree.find_child(2, "y"), tree.find(4));
  EXPECT_EQ(tree.max_id(), 7);
  EXPECT_TRUE(tree.is_column(0) && tree.is_column(3));
  EXPECT_FALSE(tree.is_column(2));
}

TEST(FieldTree, SurvivesACycle) {
  const Fields fields = fields_of({{"a", 0, 1}, {"b", 1, 0}});
  EXPECT_EQ(FieldTree(fields).path(1), "a.b");
}

TEST(CheckSchema, NamesTheFault) {
  std::vector<FieldSpec> deep;
  for (int id = 0; id <= static_cast<int>(kMaxSchemaDepth); ++id) deep.push_back({"n", id, id - 1});
  const std::vector<std::pair<std::vector<FieldSpec>, const char*>> cases = {
      {{}, "no fields"},
      {{{"a", -3, -1}}, "negative id"},
      {{{"a", 0, 0}}, "no earlier field"},
      {{{"a", 0, -1}, {"b", 0, -1}}, "repeats the id 0"},
      {{{"a", 0, -1}, {"a", 1, -1}}, "named \"a\""},
      {deep, "nested more than"},
  };
  for (const auto& [specs, message] : cases) {
    EXPECT_THAT(check_schema(fields_of(specs)),
                testing::Fails(absl::StatusCode::kInvalidArgument, message));
  }
}

}  // namespace
}  // namespace tiltyard::core
