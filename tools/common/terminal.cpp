#include "tools/common/terminal.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "tools/common/printable.h"

namespace tiltyard::tools {
namespace {

constexpr std::string_view kWipeLine = "\r\x1b[K";

/// The result is ignored because the stream remembers an error, which `flush_output` reports.
void write_to(std::FILE* stream, std::string_view bytes) {
  static_cast<void>(std::fwrite(bytes.data(), 1, bytes.size(), stream));
}

}  // namespace

void print_line(std::string_view text) { write_to(stdout, printable(text) + '\n'); }

void print_json(const Json& json) { write_to(stdout, json.text() + '\n'); }

bool flush_output() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

void print_error(std::string_view message) {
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
