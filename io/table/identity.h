// A random name for the table, which Lance does not give it. A table that was dropped and made
// again has another, or none.
#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Holds "1 ", a uuid and a newline, but is only ever compared. It is written before tiltyard's
/// first version, so a table without it has no log.
inline constexpr const char* kIdentityPath = "_tiltyard/identity";

/// Empty if there is none.
Task<absl::StatusOr<std::string>> read_identity(const Files& files);
/// The table's identity, which is made from `uuid` if it has none.
Task<absl::StatusOr<std::string>> ensure_identity(const Files& files, std::string uuid);
/// Fails with `core::table_replaced` unless the table still has this identity.
Task<absl::Status> check_identity(const Files& files, std::string identity);

}  // namespace tiltyard::io
