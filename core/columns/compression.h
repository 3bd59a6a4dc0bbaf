// Undoes general-purpose compression. Safe on any input.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"

namespace tiltyard::core {

enum class Codec : std::uint8_t { kZstd, kLz4Block, kLz4Frame };

/// Fails unless `bytes` give exactly `size` bytes.
absl::StatusOr<std::string> decompress(Codec codec, std::string_view bytes, std::uint64_t size,
                                       ByteBudget& budget);

}  // namespace tiltyard::core
