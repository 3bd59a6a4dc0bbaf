// Uuids made from given bits, so that `core` needs no source of randomness.
#pragma once

#include <string>
#include <string_view>

namespace tiltyard::core {

/// The 16 bytes of a version 4 uuid that depends on `seed` alone.
std::string uuid_bytes_from(std::string_view seed);
/// The hyphenated form of 16 bytes. Any other length comes out as plain hex.
std::string uuid_text(std::string_view bytes);
/// The hyphenated form of `uuid_bytes_from(seed)`.
std::string uuid_from(std::string_view seed);

}  // namespace tiltyard::core
