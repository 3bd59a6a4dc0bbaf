// How a checker ends a run.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <absl/strings/str_format.h>

namespace tiltyard::sim {

/// A broken promise. `what()` names the transactions and versions concerned, and the events that
/// mention those are the ones shown with it.
class Violation : public std::runtime_error {
 public:
  Violation(std::string_view checker, const std::string& message)
      : std::runtime_error(message), checker_(checker) {}

  std::string_view checker() const { return checker_; }

 private:
  std::string_view checker_;
};

/// `checker` is a literal: one of the names in docs/testing.md, or a name of your own.
template <class... Args>
void require(bool holds, std::string_view checker, const absl::FormatSpec<Args...>& format,
             const Args&... args) {
  if (!holds) throw Violation(checker, absl::StrFormat(format, args...));
}

}  // namespace tiltyard::sim
