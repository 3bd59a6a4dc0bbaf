// How errors name the remedy for damage to tiltyard's own files, and where that remedy puts them.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>

namespace tiltyard::core {

inline constexpr const char* kDamagedFolder = "_tiltyard/damaged";

/// Adds the remedy to a DataLoss. Any other status is returned as it is.
absl::Status with_remedy(const absl::Status& status);

/// Where a repair keeps the file at `path`. The name ends in the checksum of `bytes`, since a file
/// that was made again can be damaged again.
std::string set_aside_path(std::string_view path, std::string_view bytes);
/// How the names in `kDamagedFolder` start that stand for the file at `path`.
std::string set_aside_prefix(std::string_view path);

}  // namespace tiltyard::core
