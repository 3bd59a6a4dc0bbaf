// Reading the local files and pipes that a command is given.
#pragma once

#include <cstddef>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::tools {

/// Reads a local file or a pipe of at most `limit` bytes. Any failure is InvalidArgument. Its
/// message does not name the path, which the caller should add.
absl::StatusOr<std::string> read_input_file(const std::string& path, std::size_t limit);
absl::StatusOr<std::string> read_standard_input(std::size_t limit);

}  // namespace tiltyard::tools
