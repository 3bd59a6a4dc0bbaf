// The local disk under a table.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/status.h>

namespace tiltyard::tools {

inline constexpr std::uint64_t kDefaultReserveMib = 2048;

/// Whether a canonical location is a path rather than a URI.
inline bool is_local(std::string_view location) { return location.starts_with('/'); }

/// Fails if less than `reserve_mib` is free, or inodes are nearly used up, where `location` is or
/// would be. An object store always has room.
absl::Status check_free_space(const std::string& location, std::uint64_t reserve_mib);

/// Writes out everything that is dirty on the table's file system.
absl::Status flush_disk(const std::string& location);

}  // namespace tiltyard::tools
