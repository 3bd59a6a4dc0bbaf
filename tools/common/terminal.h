// Everything that a command prints goes through here, except the server's log.
#pragma once

#include <string_view>

#include <absl/strings/str_format.h>

#include "tools/common/json.h"

namespace tiltyard::tools {

/// Prints exactly one line on the standard output. Line breaks and other unprintable bytes in the
/// text are escaped.
void print_line(std::string_view text);
template <class... Args>
void print(const absl::FormatSpec<Args...>& format, const Args&... args) {
  print_line(absl::StrFormat(format, args...));
}
void print_json(const Json& json);
/// Returns false if any output so far could not be written.
bool flush_output();

/// Prints one line on the standard error, after the program's name.
void print_error(std::string_view message);

/// A bar on the standard error, if that is a terminal. It is wiped when destroyed.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar(ProgressBar&&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ProgressBar& operator=(ProgressBar&&) = delete;
  ~ProgressBar();

  void show(double share, std::string_view caption) const;

 private:
  bool visible_;
};

}  // namespace tiltyard::tools
