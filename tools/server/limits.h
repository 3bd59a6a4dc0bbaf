// The server's limits, fitted to the files and the memory that its process may use.
#pragma once

#include <cstddef>

#include <absl/status/statusor.h>

#include "tools/server/options.h"

namespace tiltyard::server {

struct Limits {
  /// It first raises the process's soft limit on open files to the hard one.
  static absl::StatusOr<Limits> for_this_process(const Options& options);

  /// For gRPC, and as many again for the commit socket if there is one.
  std::size_t connections = 0;
  std::size_t tables = 0;
  std::size_t silent_calls = 0;
  std::size_t message_bytes = 0;
  /// For requests that have arrived, and for gRPC's buffers, which hold those that are arriving.
  std::size_t request_bytes = 0;
  std::size_t transport_bytes = 0;
  /// For replies that their clients have not yet taken.
  std::size_t reply_bytes = 0;
};

}  // namespace tiltyard::server
