// Takes the place of serve.cpp in a program that is built without gRPC.
#include "tools/cli/commands.h"

namespace tiltyard::tools {

absl::StatusOr<Exit> run(const ServeCommand& /*command*/) {
  return absl::UnimplementedError(
      "this program was built without the server: configure with -DTILTYARD_BUILD_SERVER=ON");
}

}  // namespace tiltyard::tools
