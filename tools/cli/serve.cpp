// `tiltyard serve`
#include "core/base/limits.h"
#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/common/input_file.h"
#include "tools/common/json.h"
#include "tools/server/server.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const ServeCommand& command) {
  server::Options options = command;
  if (command.reads_storage_options) {
    ASSIGN_OR_RETURN(const std::string text, read_standard_input(core::kMiB));
    auto more = parse_object_of_strings(text);
    if (!more) return core::invalid("the standard input is not a JSON object of strings");
    options.storage.merge(*more);
  }
  RETURN_IF_ERROR(server::serve(options));
  return Exit::kSuccess;
}

}  // namespace tiltyard::tools
