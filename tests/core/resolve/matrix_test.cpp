// Checks every cell of the conflict matrix against the table in docs/operations.md.
#include "core/resolve/matrix.h"

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "core/resolve/index_rules.h"
#include "core/resolve/row_rules.h"
#include "core/resolve/schema_rules.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using Cells = std::vector<std::string>;

/// The heading, and then a row for each operation. Each starts with its label.
std::vector<Cells> documented_matrix() {
  std::ifstream page(TILTYARD_SOURCE_DIR "/docs/operations.md");
  std::vector<Cells> rows;
  for (std::string line; std::getline(page, line);) {
    std::erase(line, ' ');
    Cells cells = absl::StrSplit(line, '|', absl::SkipEmpty());
    if (cells.size() > 16 && cells.front() != "---") rows.push_back(std::move(cells));
  }
  return rows;
}

Rule numbered_rule(const std::string& number) {
  static const std::map<int, Rule> rules = {{1, append_over_merge},
                                            {2, rows_over_rows},
                                            {3, fragments_overlap},
                                            {4, keys_collide},
                                            {5, update_over_overlay},
                                            {6, values_over_project},
                                            {7, shards_advance},
                                            {8, overwrite_over_config},
                                            {9, index_over_new_values},
                                            {10, index_over_index},
                                            {11, index_over_rewrite},
                                            {12, merge_over_index},
                                            {13, index_over_mem_wal},
                                            {14, rewrite_over_index},
                                            {15, rewrite_over_rewrite},
                                            {16, replacement_over_rows},
                                            {17, replacement_over_index},
                                            {18, replacement_over_replacement},
                                            {19, replacement_over_project},
                                            {20, overlay_over_rows},
                                            {21, config_over_config},
                                            {22, bases_over_bases},
                                            {23, append_over_project},
                                            {24, rows_over_rewrite},
                                            {25, rewrite_over_rows},
                                            {26, merge_over_rows}};
  return rules.at(std::stoi(number));
}

class Matrix : public ::testing::Test {
 protected:
  /// Each touches all that it can of what the others touch: row 0:0, field 1, a key, a shard.
  Change sample(const std::string& label) const {
    const std::string zero = "'" + absl::CEscape(Bitmap{0}.serialize()) + "'";
    const std::string shard = "compacted_sstables { shard_id { uuid: 's' } generation: 1 }";
    const std::map<std::string, std::string> texts = {
        {"App", "append {}"},
        {"Del", "deletion { deleted_fragment_ids: 0 }"},
        {"Upd", "update {" + shard + "}"},
        {"Ovw", "overwrite { config_upsert_values { key: 'k' } }"},
        {"Idx", "create_index { new_indices { name: 'i' fields: 1 fragment_bitmap:" + zero + "} }"},
        {"Rew", "rewrite { groups { old_fragments {} } }"},
        {"Rep", "data_replacement { replacements { new_file { fields: 1 } } }"},
        {"Ovl", "data_overlay { groups { overlays { shared_offset_bitmap:" + zero + "} } }"},
        {"Mrg", "merge { preserves_nullability: true }"},
        {"Prj", "project { preserves_nullability: true }"},
        {"Rst", "restore {}"},
        {"Rsv", "reserve_fragments {}"},
        {"Cfg", "update_config { config_updates { update_entries { key: 'k' value: '' } } }"},
        {"Wal", "update_mem_wal_state {" + shard + "}"},
        {"Bas", "update_bases { new_bases { path: '/b' } }"},
        {"Cln", "clone {}"}};
    Change change{.transaction = testing::from_text<pb::Transaction>(texts.at(label)),
                  .read_state = head,
                  .files = {testing::from_text<pb::DataFile>("fields: 1")}};
    if (label == "Del" || label == "Upd") change.rows[0] = {0};
    if (label == "Upd") change.keys = key_set_of({.field_ids = {0}, .keys = {{"a"}}}).value();
    return change;
  }

  StatePtr head = std::make_shared<const TableState>(TableState{
      .header = testing::from_text<pb::Manifest>("fields { id: 1 parent_id: -1 name: 'x' }")});
};

TEST_F(Matrix, EveryCellIsAsDocumented) {
  const std::vector<Cells> rows = documented_matrix();
  ASSERT_EQ(rows.size(), 17);
  std::vector<std::string> lenient;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    for (std::size_t column = 1; column < rows.size(); ++column) {
      const std::string pair = rows[0][row] + " over " + rows[0][column];
      const std::string& cell = rows[row].at(column);
      const Change mine = sample(rows[0][row]);
      const Change theirs = sample(rows[0][column]);
      const Race race{mine, theirs, *head};
      const Verdict verdict = judge(race);

      Verdict expected;
      if (cell == "R" || cell == "X") {
        expected =
            cell == "R" ? Verdict::retry(verdict.reason) : Verdict::incompatible(verdict.reason);
      } else if (cell != ".") {
        for (const std::string& number : Cells(absl::StrSplit(cell, ','))) {
          if (!expected.refuses()) expected = numbered_rule(number)(race);
        }
        if (!expected.refuses()) lenient.push_back(pair);
      }
      EXPECT_EQ(verdict.ruling, expected.ruling) << pair;
      EXPECT_EQ(verdict.reason, expected.reason) << pair;
    }
  }
  // Every other rule refused, so it could not be mistaken for a plain "compatible".
  EXPECT_THAT(lenient, ::testing::ElementsAre("Del over Del", "Upd over Prj", "Idx over Upd",
                                              "Mrg over Idx", "Wal over Idx"));
}

TEST_F(Matrix, AnUnknownOperationConflictsBothWays) {
  const Change unknown;
  const Change append = sample("App");
  EXPECT_EQ(judge({unknown, append, *head}).ruling, Verdict::Ruling::kIncompatible);
  EXPECT_EQ(judge({append, unknown, *head}).ruling, Verdict::Ruling::kIncompatible);
}

TEST_F(Matrix, AShardBehindMineCanBeCaughtUpWith) {
  Change mine = sample("Wal");
  mine.transaction.mutable_update_mem_wal_state()->mutable_compacted_sstables(0)->set_generation(2);
  EXPECT_EQ(judge({mine, sample("Upd"), *head}).ruling, Verdict::Ruling::kRetry);
  EXPECT_EQ(judge({sample("Upd"), mine, *head}).ruling, Verdict::Ruling::kIncompatible);
}

TEST_F(Matrix, AMergeRetriesOverANewMemWal) {
  Change theirs = sample("Idx");
  theirs.transaction.mutable_create_index()->mutable_new_indices(0)->set_name("__lance_mem_wal");
  EXPECT_EQ(judge({sample("Mrg"), theirs, *head}).ruling, Verdict::Ruling::kRetry);
  EXPECT_EQ(judge({theirs, sample("Mrg"), *head}).ruling, Verdict::Ruling::kRetry);
}

}  // namespace
}  // namespace tiltyard::core
