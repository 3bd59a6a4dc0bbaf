// Counts of rows as commands print them. The manifests of early Lance releases do not give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiltyard/snapshot.h"

namespace tiltyard::tools {

/// Nothing for `kUnknownRowCount`, which makes it null in JSON.
inline std::optional<std::uint64_t> known_count(std::uint64_t rows) {
  return rows == kUnknownRowCount ? std::nullopt : std::optional(rows);
}

/// To go ahead of "rows".
inline std::string count_text(std::optional<std::uint64_t> rows) {
  return rows ? std::to_string(*rows) : "an unknown number of";
}

}  // namespace tiltyard::tools
