// A file's contents as immutable pieces, so that those which two files share need no copy.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace tiltyard::core {

using Pieces = std::vector<std::shared_ptr<const std::string>>;

inline std::size_t size_of(const Pieces& pieces) {
  std::size_t size = 0;
  for (const auto& piece : pieces) size += piece->size();
  return size;
}

}  // namespace tiltyard::core
