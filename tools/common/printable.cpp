#include "tools/common/printable.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include <absl/strings/str_format.h>

namespace tiltyard::tools {
namespace {

/// True for control characters, for characters that break lines or reorder text, and for code
/// points that are not valid characters.
bool is_unprintable(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) {
    return first <= code && code <= last;
  };
  return code < 0x20 || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069) ||
         within(0xD800, 0xDFFF) || code > 0x10FFFF;
}

/// The length of the printable character at the front of `text`, or 0 if there is none.
std::size_t printable_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return is_unprintable(lead) ? 0 : 1;
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = (code << 6) | (byte & 0x3F);
  }
  return code < kLeastOfLength[length] || is_unprintable(code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) {
      absl::StrAppendFormat(&safe, "\\x%02x", static_cast<unsigned char>(text.front()));
    }
    safe += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

}  // namespace tiltyard::tools
