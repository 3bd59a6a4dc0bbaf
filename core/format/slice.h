// A bounds-checked substring, for positions and lengths that come from untrusted bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tiltyard::core {

/// The `count` bytes at position `at`. Nothing unless they all lie within `bytes`.
inline std::optional<std::string_view> slice(std::string_view bytes, std::uint64_t at,
                                             std::uint64_t count) {
  if (at > bytes.size() || count > bytes.size() - at) return std::nullopt;
  return bytes.substr(at, count);
}

}  // namespace tiltyard::core
