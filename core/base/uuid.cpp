#include "core/base/uuid.h"

#include <absl/strings/escaping.h>

#include "core/base/bytes.h"

namespace tiltyard::core {

std::string uuid_bytes_from(std::string_view seed) {
  std::string bytes = hash128(seed);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);  // The version.
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);  // The variant.
  return bytes;
}

std::string uuid_text(std::string_view bytes) {
  std::string text = absl::BytesToHexString(to_absl(bytes));
  if (bytes.size() != 16) return text;
  for (const int at : {8, 13, 18, 23}) text.insert(at, 1, '-');
  return text;
}

std::string uuid_from(std::string_view seed) { return uuid_text(uuid_bytes_from(seed)); }

}  // namespace tiltyard::core
