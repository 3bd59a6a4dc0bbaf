// Lance's bit packing, which is that of FastLanes: groups of 1,024 values, transposed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tiltyard::core {

inline constexpr std::size_t kPackedGroupValues = 1024;

constexpr std::size_t packed_group_bytes(std::size_t bits) { return kPackedGroupValues / 8 * bits; }

/// The bits that the largest of `values` needs. Each is unsigned, and `width` bytes wide.
std::size_t bits_needed(std::string_view values, std::size_t width);

/// Appends to `out` one group of `values`, filled up with zeros. Each must fit `bits`.
void pack_group(std::string_view values, std::size_t bits, std::size_t width, std::string& out);

/// Appends to `out` the first `count` values of the group at the front of `packed`, which holds all
/// of it. They were packed to `bits` each, from a `width` of 1, 2, 4 or 8 bytes.
void unpack_group(std::string_view packed, std::size_t bits, std::size_t width, std::size_t count,
                  std::string& out);

}  // namespace tiltyard::core
