// `tiltyard upkeep`

#include "core/base/status.h"
#include "core/table/upkeep_settings.h"
#include "tools/cli/commands.h"
#include "tools/common/terminal.h"
#include "tools/common/upkeep_json.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const UpkeepCommand& command) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::open_existing(command.table));
  const Table& table = connection.table;
  RETURN_IF_ERROR(set_config(table, command.settings));
  ASSIGN_OR_RETURN(const UpkeepReport report, table.upkeep());
  const Snapshot head = table.snapshot();
  const Exit exit = report.problems.empty() ? Exit::kSuccess : Exit::kRefused;
  if (command.json) {
    Json::Members members = {{"version", head.version().number},
                             {"fragments", head.fragment_count()}};
    for (auto& member : upkeep_members(report)) members.push_back(std::move(member));
    print_json(Json::object(members));
    return exit;
  }
  // The problems have been printed already, as the library's warnings.
  print("merged %d fragments in %d merges; version %d has %d", report.fragments_merged,
        report.merges, head.version().number, head.fragment_count());
  print("expired %d versions, and removed %d files and %d segments of the log",
        report.versions_expired, report.files_removed, report.log_segments_removed);
  print("upkeep is %s", core::upkeep_summary(head.header()));
  return exit;
}

}  // namespace tiltyard::tools
