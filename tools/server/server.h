// The entry point of the gRPC server. Including this header needs no gRPC.
#pragma once

#include <absl/status/status.h>

#include "tools/server/options.h"

namespace tiltyard::server {

/// Serves the tables under `options.root` until SIGINT or SIGTERM arrives, drains, and returns.
/// An error means that the server could not start.
///
/// Call it once, before the process starts any thread: it sets up logging for the whole process,
/// and blocks those two signals in a mask that later threads must inherit.
absl::Status serve(const Options& options);

}  // namespace tiltyard::server
