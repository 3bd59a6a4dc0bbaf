#include "tests/fuzz/commit_target.h"

#include <array>
#include <cstdlib>
#include <iostream>
#include <vector>

#include <absl/strings/str_replace.h>

#include "core/index/audit.h"
#include "core/log/stored_version.h"
#include "core/table/manifest_file.h"
#include "core/verify/manifest_checks.h"
#include "tests/support/core_table.h"
#include "tests/support/text_proto.h"

namespace tiltyard::testing {
namespace {

constexpr std::array kFittingOperations = {
    "append { fragments { files { path: 'new' $BOTH } physical_rows: 2 } }",
    "deletion { deleted_fragment_ids: 0 }",
    "update { removed_fragment_ids: 0 new_fragments { files { path: 'new' $BOTH } "
    "physical_rows: 2 } inserted_rows { field_ids: 0 exact { key_hashes: 7 } } }",
    "update { update_mode: REWRITE_COLUMNS fields_modified: 1 updated_fragments { physical_rows: 4 "
    "files { path: 'f0' fields: [0, -2] column_indices: [0, 1] file_major_version: 2 } "
    "files { path: 'new' fields: 1 $ONE } } }",
    "overwrite { $SCHEMA fragments { files { path: 'new' $BOTH } physical_rows: 2 } }",
    "rewrite { groups { old_fragments { files { path: 'f0' $BOTH } physical_rows: 4 } "
    "new_fragments { files { path: 'new' $BOTH } physical_rows: 4 } } }",
    "create_index { new_indices { uuid { uuid: '0123456789abcdef' } name: 'i' fields: 1 } }",
    "project { schema { name: 'renamed' parent_id: -1 logical_type: 'int64' } }",
    "data_replacement { replacements { new_file { path: 'new' $BOTH } } }",
    "update_config { config_updates { update_entries { key: 'k' value: 'v' } } }",
    "update_bases { new_bases { name: 'other' path: 'memory://other' } }",
    "reserve_fragments { num_fragments: 3 }",
    "restore { version: 1 }",
};

pb::Transaction spelt_out(const std::string& operation, std::uint64_t read_version) {
  auto message = from_text<pb::Transaction>(absl::StrReplaceAll(
      operation,
      {{"$BOTH", "fields: [0, 1] column_indices: [0, 1] file_major_version: 2"},
       {"$ONE", "column_indices: 0 file_major_version: 2"},
       {"$SCHEMA",
        "schema { name: 'id' parent_id: -1 logical_type: 'int64' } "
        "schema { name: 'x' id: 1 parent_id: -1 logical_type: 'int64' nullable: true }"}}));
  message.set_uuid("uuid");
  message.set_read_version(read_version);
  return message;
}

/// Version 1 has two fragments of four rows, and version 2 deletes a row of the first.
class SmallTable {
 public:
  explicit SmallTable(bool stable_row_ids) {
    auto creation = Transaction::from_proto(
        spelt_out("overwrite { $SCHEMA fragments { files { path: 'f0' $BOTH } physical_rows: 4 } "
                  "fragments { files { path: 'f1' $BOTH } physical_rows: 4 } }",
                  0));
    creation->intent().stable_row_ids = stable_row_ids;
    table_.commit(*creation);
    first_ = table_.head();
    auto deletion = Transaction::from_proto(spelt_out("deletion {}", 1));
    deletion->intent().affected_rows = {{0, 1}};
    table_.commit(*deletion);
  }

  /// The manifest that it would make. The table stays as it is.
  absl::StatusOr<std::string> try_commit(Transaction transaction) {
    const core::StatePtr read = transaction.read_version().number == 1 ? first_ : table_.head();
    transaction.set_read_version(read->version());
    ASSIGN_OR_RETURN(const core::PreparedCommitPtr member, table_.stage(transaction, read));
    const auto candidate = table_.build(table_.resolve({&member, 1}));
    table_.discard();
    RETURN_IF_ERROR(candidate.status());
    if (!candidate->has_version()) return core::stale("a conflict");
    return core::join(candidate->manifest);
  }

 private:
  CoreTable table_;
  core::StatePtr first_;
};

std::vector<std::string> problems_of(const std::string& manifest) {
  const auto version = core::StoredVersion::parse(3, manifest, {});
  if (!version.ok()) return {version.status().ToString()};
  core::Findings findings;
  core::verify_manifest(*version->state, findings);
  for (const std::string& problem : core::audit_indices(*version->state, {})) {
    findings.problem("%s", problem);
  }
  return findings.problems();
}

}  // namespace

std::string generate_transaction(RandomInput& random) {
  if (random.below(2) == 0) return core::encode(random.message<pb::Transaction>());
  const char* operation = kFittingOperations.at(random.below(kFittingOperations.size()));
  return core::encode(spelt_out(operation, 1 + random.below(2)));
}

absl::StatusOr<std::string> reencode_transaction(std::string_view bytes) {
  static std::array tables = {SmallTable(false), SmallTable(true)};
  ASSIGN_OR_RETURN(const Transaction transaction, Transaction::parse(bytes));
  for (SmallTable& table : tables) {
    const auto manifest = table.try_commit(transaction);
    if (!manifest.ok()) continue;
    for (const std::string& problem : problems_of(*manifest)) {
      std::cerr << transaction << " left an unsound table: " << problem << '\n';
      std::abort();
    }
  }
  return transaction.serialize();
}

}  // namespace tiltyard::testing
