// General-purpose compression. Undoing it is safe on any input.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"

namespace tiltyard::core {

enum class Codec : std::uint8_t { kZstd, kLz4Block, kLz4Frame };

/// As Lance stores it: the plain size in 64 bits, and then one frame.
std::string compress_with_zstd(std::string_view bytes);

/// Fails unless `bytes` give exactly `size` bytes.
absl::StatusOr<std::string> decompress(Codec codec, std::string_view bytes, std::uint64_t size,
                                       ByteBudget& budget);

}  // namespace tiltyard::core
