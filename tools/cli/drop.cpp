// `tiltyard drop`
#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/common/nested_tables.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const DropCommand& command) {
  const auto& [location, storage] = command.table;
  RETURN_IF_ERROR(check_can_drop(command.table));
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  RETURN_IF_ERROR(coordinator.drop_table(location, {.storage = storage}));
  if (command.json) {
    print_json(Json::object({{"dropped", location}}));
  } else {
    print("dropped %s", location);
  }
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
