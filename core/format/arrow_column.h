// The one shape of Arrow IPC file that Lance uses for deletions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace tiltyard::core {

/// The values of a file with one batch of one uint32 column without nulls, plain or compressed
/// with zstd. Safe on any input. More than `max_values` are refused before any is decompressed.
absl::StatusOr<std::vector<std::uint32_t>> parse_arrow_column(std::string_view file,
                                                              std::uint32_t max_values);

}  // namespace tiltyard::core
