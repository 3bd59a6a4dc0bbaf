// Everything that the program prints goes through here.
#pragma once

#include <string>
#include <string_view>

#include <absl/strings/str_format.h>

#include "tools/cli/json.h"

namespace tiltyard::tools {

/// `text` with `\xNN` in place of each byte that is not UTF-8, or that could steer a terminal.
std::string printable(std::string_view text);

/// One line on the standard output, whatever the arguments hold.
void print_line(std::string_view text);
template <class... Args>
void print(const absl::FormatSpec<Args...>& format, const Args&... args) {
  print_line(absl::StrFormat(format, args...));
}
void print_json(const Json& json);
/// False if any output could not be written.
bool flush_output();

/// One line on the standard error.
void complain(std::string_view message);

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
