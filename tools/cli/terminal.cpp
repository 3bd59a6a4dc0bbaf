#include "tools/cli/terminal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

namespace tiltyard::tools {
namespace {

constexpr std::string_view kWipeLine = "\r\x1b[K";

/// Control characters, those that break lines or reorder text, and what is no character at all.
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

/// The stream remembers an error, for `flush_output` to find.
void write_to(std::FILE* stream, std::string_view bytes) {
  static_cast<void>(std::fwrite(bytes.data(), 1, bytes.size(), stream));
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

void print_line(std::string_view text) { write_to(stdout, printable(text) + '\n'); }

void print_json(const Json& json) { write_to(stdout, json.text() + '\n'); }

bool flush_output() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

void complain(std::string_view message) {
  write_to(stderr, "tiltyard: " + printable(message) + '\n');
}

ProgressBar::ProgressBar() {
  const char* terminal = std::getenv("TERM");
  visible_ =
      ::isatty(STDERR_FILENO) == 1 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

ProgressBar::~ProgressBar() {
  if (visible_) write_to(stderr, kWipeLine);
}

void ProgressBar::show(double share, std::string_view caption) const {
  constexpr std::size_t kWidth = 30;
  if (!visible_) return;
  std::string bar(static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) * kWidth), '#');
  bar.resize(kWidth, '.');
  write_to(stderr, absl::StrFormat("%s[%s] %s", kWipeLine, bar, printable(caption)));
}

}  // namespace tiltyard::tools
