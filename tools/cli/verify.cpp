// `tiltyard verify`
#include <string>

#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/cli/row_counts.h"
#include "tools/common/connection.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

/// Damage that keeps the table from opening is a problem like any other, at version 0.
absl::StatusOr<Verification> verify_at(const TableArguments& table) {
  const absl::StatusOr<Connection> connection = Connection::open_existing(table);
  if (absl::IsDataLoss(connection.status()) || is_table_replaced(connection.status()))
    return Verification{.problems = {std::string(connection.status().message())}};
  RETURN_IF_ERROR(connection.status());
  return connection->table.verify();
}

void print_verification(const Verification& found, bool json) {
  if (json) {
    print_json(Json::object({{"sound", found.sound()},
                             {"version", found.version},
                             {"fragments", found.fragments},
                             {"rows", known_count(found.rows)},
                             {"files", found.files},
                             {"log_records", found.log_records},
                             {"problems", Json::array_of(found.problems)},
                             {"notes", Json::array_of(found.notes)}}));
    return;
  }
  for (const std::string& problem : found.problems) print("problem: %s", problem);
  for (const std::string& note : found.notes) print("note: %s", note);
  if (found.version == 0) {
    print("the table is NOT sound: it cannot be opened");
    return;
  }
  print("version %d is %s: %d fragments, %s rows, %d files, %d log records", found.version,
        found.sound() ? "sound" : "NOT sound", found.fragments, count_text(known_count(found.rows)),
        found.files, found.log_records);
}

}  // namespace

absl::StatusOr<Exit> run(const VerifyCommand& command) {
  ASSIGN_OR_RETURN(const Verification found, verify_at(command.table));
  print_verification(found, command.json);
  return found.sound() ? Exit::kSuccess : Exit::kRefused;
}

}  // namespace tiltyard::tools
