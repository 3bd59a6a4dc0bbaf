// Collects what verifying a table finds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/str_format.h>

namespace tiltyard::core {

class Findings {
 public:
  /// The most problems, and the most notes, that are listed. Any more are counted in one last line.
  static constexpr std::size_t kMaxLines = 100;

  template <class... Args>
  void problem(const absl::FormatSpec<Args...>& format, const Args&... args) {
    problems_.add(absl::StrFormat(format, args...));
  }
  template <class... Args>
  void note(const absl::FormatSpec<Args...>& format, const Args&... args) {
    notes_.add(absl::StrFormat(format, args...));
  }

  /// Returns whether `status` is OK. If not, its code decides: what is missing or malformed is a
  /// problem, what is unsupported is a note, and anything else is the `failure`.
  bool passes(const absl::Status& status);

  std::vector<std::string> problems() const { return problems_.lines(); }
  std::vector<std::string> notes() const { return notes_.lines(); }
  /// The first error that says nothing of the table, such as a store that cannot be reached.
  const absl::Status& failure() const { return failure_; }

 private:
  class Lines {
   public:
    void add(std::string line);
    std::vector<std::string> lines() const;

   private:
    std::vector<std::string> kept_;
    std::uint64_t dropped_ = 0;
  };

  Lines problems_;
  Lines notes_;
  absl::Status failure_;
};

}  // namespace tiltyard::core
