// Reading whole files that a command needs.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::tools {

/// Reads a local file or a pipe of at most `limit` bytes. Any failure is InvalidArgument. Its
/// message does not name the path, which the caller should add.
absl::StatusOr<std::string> read_input_file(const std::string& path, std::size_t limit);
absl::StatusOr<std::string> read_standard_input(std::size_t limit);

/// The bytes at a path or a URI. `settings` are those of `TableOptions::storage`.
absl::StatusOr<std::string> read_stored_file(const std::string& location,
                                             const std::map<std::string, std::string>& settings);

}  // namespace tiltyard::tools
