// Reads a whole local file.
#pragma once

#include <fstream>
#include <sstream>
#include <string>

namespace tiltyard {

/// Empty if the file cannot be read.
inline std::string contents_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace tiltyard
