#include "tiltyard/transaction.h"

#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "core/base/bytes.h"
#include "core/format/bitmap.h"
#include "core/format/row_ids.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard {
namespace {

using testing::Fails;
using testing::from_text;

std::string quoted_bitmap(const core::Bitmap& bitmap) {
  return "'" + absl::CEscape(bitmap.serialize()) + "'";
}

TEST(Transaction, ConstructorsMakeLancesMessages) {
  const std::string files = "{ files { path: 'a' fields: [-2, 1] } }";
  const auto fragment = from_text<Fragment>("files { path: 'a' fields: [-2, 1] }");
  const auto file = from_text<pb::DataFile>("path: 'b'");
  const auto schema = from_text<pb::Schema>("fields { name: 'x' } metadata { key: 'k' }");
  const std::string schema_text = "schema { name: 'x' } schema_metadata { key: 'k' }";
  const std::string uuid = "30313233-3435-3637-3839-616263646566";
  const std::string uuid_text = "{ uuid: '0123456789abcdef' }";
  const std::vector<std::pair<Transaction, std::string>> cases = {
      {Transaction::append(3, {fragment}), "append { fragments" + files + "}"},
      {Transaction::delete_rows(3, {{0, 1}}), "deletion {}"},
      {Transaction::update_rows(3, {{0, 1}}, {fragment}),
       "update { fields_for_preserving_frag_bitmap: 1 new_fragments" + files + "}"},
      {Transaction::overwrite(3, schema, {fragment}),
       "overwrite {" + schema_text + "fragments" + files + "}"},
      {Transaction::restore(3, 2), "restore { version: 2 }"},
      {Transaction::update_columns(3, {fragment}, {{0, {2}}}),
       "update { update_mode: REWRITE_COLUMNS updated_fragments" + files +
           "updated_fragment_offset_bitmaps { key: 0 value:" + quoted_bitmap({2}) + "} }"},
      {Transaction::replace_data(
           3, {{.fragment_id = 1, .file = file}, {.file = file, .changed = Offsets{}}}),
       "data_replacement { replacements { fragment_id: 1 new_file { path: 'b' } } replacements { "
       "new_file { path: 'b' } } replaced_offset_bitmaps { key: 0 value:" +
           quoted_bitmap({}) + "} }"},
      {Transaction::overlay(3, {{.fragment_id = 1, .file = file, .offsets = {2}}}),
       "data_overlay { groups { fragment_id: 1 overlays { data_file { path: 'b' } "
       "shared_offset_bitmap:" +
           quoted_bitmap({2}) + "} } }"},
      {Transaction::merge(3, schema, {fragment}),
       "merge {" + schema_text + "fragments" + files + "}"},
      {Transaction::project(3, schema, Nullability::kPreserved),
       "project { schema { name: 'x' } preserves_nullability: true }"},
      {Transaction::rewrite(3, {{.old_fragments = {fragment}}}),
       "rewrite { groups { old_fragments" + files + "} }"},
      {Transaction::reserve_fragments(3, 2), "reserve_fragments { num_fragments: 2 }"},
      {Transaction::create_index(
           3, {{.uuid = uuid, .name = "i", .field_ids = {1}, .fragment_ids = {0}}}),
       "create_index { new_indices { name: 'i' fields: 1 dataset_version: 3 index_version: 0 uuid" +
           uuid_text + "fragment_bitmap:" + quoted_bitmap({0}) + "} }"},
      {Transaction::drop_index(3, {from_text<pb::IndexMetadata>("name: 'i'")}),
       "create_index { removed_indices { name: 'i' } }"},
      {Transaction::update_config(3, {.config = {.entries = {{"a", "1"}, {"b", std::nullopt}}}}),
       "update_config { config_updates { update_entries { key: 'a' value: '1' } update_entries { "
       "key: 'b' } } }"},
      {Transaction::update_bases(3, {{.path = "/b"}}), "update_bases { new_bases { path: '/b' } }"},
      {Transaction::update_mem_wal_state(3, {{uuid, 4}}),
       "update_mem_wal_state { compacted_sstables { generation: 4 shard_id" + uuid_text + "} }"},
  };
  for (const auto& [transaction, text] : cases) {
    auto expected = from_text<pb::Transaction>("read_version: 3 " + text);
    expected.set_uuid(transaction.uuid());
    EXPECT_TRUE(core::same(transaction.to_proto(), expected)) << transaction;
    EXPECT_EQ(Transaction(3, transaction.operation()).set_uuid(transaction.uuid()).serialize(),
              transaction.serialize());
  }
}

TEST(Transaction, IsAPlainValue) {
  Transaction transaction({3, 77}, pb::Delete{}, "nightly");
  transaction.set_property("job", "7");
  EXPECT_EQ(transaction.read_version(), Version(3, 77));
  EXPECT_EQ(transaction.tag(), "nightly");
  EXPECT_EQ(transaction.properties(), (Properties{{"job", "7"}}));
  EXPECT_EQ(transaction.operation_name(), "Delete");

  Transaction copy = transaction;
  EXPECT_EQ(copy, transaction);
  copy.intent().affected_rows.resize(1000);
  EXPECT_NE(copy, transaction);
  EXPECT_GE(copy.deep_size(), transaction.deep_size() + 1000 * sizeof(RowAddress) - 200);

  std::ostringstream printed;
  printed << copy;
  EXPECT_THAT(printed.str(), ::testing::MatchesRegex("Delete .*nightly.* affecting 1000 rows"));
  EXPECT_EQ(Transaction::parse(transaction.serialize()).value().set_read_version({3, 77}),
            transaction);
}

TEST(Transaction, DrawsAUuidUnlessAKeyGivesOne) {
  EXPECT_NE(Transaction::append(1, {}).uuid(), Transaction::append(1, {}).uuid());
  // Logs remember this mapping, so it may never change.
  EXPECT_EQ(uuid_for_key("job-7"), "0643bbcc-1938-46a0-9bb8-4152847da854");
}

TEST(Transaction, ParsingKeepsANewerOperationButRefusesNone) {
  const std::string newer("\xa2\x07\x00", 3);  // An empty message in field 116.
  const Transaction transaction = Transaction::parse(newer).value();
  EXPECT_EQ(transaction.operation_name(), "Unknown");
  EXPECT_EQ(transaction.serialize(), newer);
  EXPECT_THAT(Transaction::parse(""), Fails(absl::StatusCode::kInvalidArgument, "no operation"));
  EXPECT_THAT(Transaction::parse("\xff"), Fails(absl::StatusCode::kInvalidArgument, "not a Lance"));
}

TEST(Transaction, MovedRowsCanKeepTheirIds) {
  Fragment fragment;
  keep_row_ids(fragment, {9, 2});
  EXPECT_EQ(core::parse_row_ids(fragment.inline_row_ids()).value(), core::RowIds::of({9, 2}));
}

}  // namespace
}  // namespace tiltyard
