// Reading one whole file from any kind of store, without opening a table.
#pragma once

#include <map>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::tools {

/// The bytes at a path or a URI. `settings` are those of `TableOptions::storage`.
absl::StatusOr<std::string> read_stored_file(const std::string& location,
                                             const std::map<std::string, std::string>& settings);

}  // namespace tiltyard::tools
