// `tiltyard write`
#include <utility>

#include "core/base/status.h"
#include "tiltyard/rows.h"
#include "tools/cli/commands.h"
#include "tools/cli/receipt.h"
#include "tools/common/connection.h"
#include "tools/common/input_file.h"
#include "tools/common/unsubmitted.h"

namespace tiltyard::tools {
namespace {

/// Rows within the limit can take more as IPC: with padding, large offsets and many small batches.
constexpr std::size_t kMaxIpcBytes = 4 * kMaxRowsBytes;

absl::StatusOr<Rows> read_rows(const std::string& file) {
  ASSIGN_OR_RETURN(const std::string bytes, file == "-" ? read_standard_input(kMaxIpcBytes)
                                                        : read_input_file(file, kMaxIpcBytes));
  return Rows::from_ipc(bytes);
}

Transaction row_write_for(const WriteCommand& command, const Rows& rows) {
  if (command.delete_keys) return Transaction::delete_keys(rows);
  if (command.upsert_on.empty()) return Transaction::insert(rows);
  return Transaction::upsert(rows, command.upsert_on);
}

absl::StatusOr<Outcome> write_rows(const WriteCommand& command, const std::string& uuid) {
  const absl::StatusOr<Rows> rows = read_rows(command.file);
  RETURN_IF_ERROR(
      core::about(command.file == "-" ? "the standard input" : command.file, rows.status()));
  Transaction transaction = row_write_for(command, *rows);
  transaction.intent().stable_row_ids = command.stable_row_ids;
  if (command.key) transaction.set_uuid(uuid);
  ASSIGN_OR_RETURN(const Connection connection, Connection::open(command.table));
  return connection.table.commit(std::move(transaction));
}

}  // namespace

absl::StatusOr<Exit> run(const WriteCommand& command) {
  const std::string uuid = command.key ? uuid_for_key(*command.key) : "";
  const absl::StatusOr<Outcome> tried = write_rows(command, uuid);
  const Outcome outcome = tried.ok() ? *tried : unsubmitted(tried.status(), uuid);
  print_receipt(outcome, command.table.location, command.json, RowCounts::kShown);
  return outcome.committed() ? Exit::kSuccess : Exit::kRefused;
}

}  // namespace tiltyard::tools
