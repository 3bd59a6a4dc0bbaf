// `tiltyard verify`
#include <string>

#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/common/connection.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

void print_verification(const Verification& found, bool json) {
  if (json) {
    print_json(Json::object({{"sound", found.sound()},
                             {"version", found.version},
                             {"fragments", found.fragments},
                             {"rows", found.rows},
                             {"files", found.files},
                             {"log_records", found.log_records},
                             {"problems", Json::array_of(found.problems)},
                             {"notes", Json::array_of(found.notes)}}));
    return;
  }
  for (const std::string& problem : found.problems) print("problem: %s", problem);
  for (const std::string& note : found.notes) print("note: %s", note);
  print("version %d is %s: %d fragments, %d rows, %d files, %d log records", found.version,
        found.sound() ? "sound" : "NOT sound", found.fragments, found.rows, found.files,
        found.log_records);
}

}  // namespace

absl::StatusOr<Exit> run(const VerifyCommand& command) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::open_existing(command.table));
  ASSIGN_OR_RETURN(const Verification found, connection.table.verify());
  print_verification(found, command.json);
  return found.sound() ? Exit::kSuccess : Exit::kRefused;
}

}  // namespace tiltyard::tools
