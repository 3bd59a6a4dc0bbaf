#include "tools/common/input_file.h"

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "core/base/status.h"

namespace tiltyard::tools {
namespace {

absl::Status larger_than(std::size_t limit) {
  return core::invalid("larger than the limit of %d bytes", limit);
}

absl::StatusOr<std::string> read_to_end(std::istream& input, std::size_t limit) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (input) {
    input.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), input.gcount());
    if (bytes.size() > limit) return larger_than(limit);
  }
  if (!input.eof()) return core::invalid("%s", std::generic_category().message(errno));
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> read_input_file(const std::string& path, std::size_t limit) {
  std::error_code no_size;
  if (std::filesystem::file_size(path, no_size) > limit && !no_size) return larger_than(limit);
  std::ifstream file(path, std::ios::binary);
  return read_to_end(file, limit);
}

absl::StatusOr<std::string> read_standard_input(std::size_t limit) {
  return read_to_end(std::cin, limit);
}

}  // namespace tiltyard::tools
