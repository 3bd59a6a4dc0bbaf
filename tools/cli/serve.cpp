// `tiltyard serve`
#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/server/server.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const ServeCommand& command) {
  RETURN_IF_ERROR(server::serve(command));
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
