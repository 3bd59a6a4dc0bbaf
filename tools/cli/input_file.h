// Reading whole files that a command needs.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::tools {

/// The bytes of a local file or a pipe. Any failure is InvalidArgument, and leaves out the path.
absl::StatusOr<std::string> read_input_file(const std::string& path, std::size_t limit);

/// The bytes at a path or a URI. `settings` are those of `TableOptions::storage`.
absl::StatusOr<std::string> read_stored_file(const std::string& location,
                                             const std::map<std::string, std::string>& settings);

}  // namespace tiltyard::tools
