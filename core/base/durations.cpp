#include "core/base/durations.h"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "core/base/bytes.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

struct TimeUnit {
  /// The first is the one that we write.
  const char* names;
  absl::Duration length;
};

constexpr std::array<TimeUnit, 6> kTimeUnits = {{
    {"w wk wks week weeks", absl::Hours(7 * 24)},
    {"d day days", absl::Hours(24)},
    {"h hr hrs hour hours", absl::Hours(1)},
    {"m min mins minute minutes", absl::Minutes(1)},
    {"s sec secs second seconds", absl::Seconds(1)},
    {"ms millisecond milliseconds", absl::Milliseconds(1)},
}};

std::vector<std::string> names_of(const TimeUnit& unit) { return absl::StrSplit(unit.names, ' '); }

/// Takes the leading characters that pass `test` off `text`, and any spaces after them.
template <class Test>
absl::string_view take_word(absl::string_view& text, const Test& test) {
  const absl::string_view word =
      text.substr(0, std::ranges::find_if_not(text, test) - text.begin());
  text = absl::StripLeadingAsciiWhitespace(text.substr(word.size()));
  return word;
}

std::optional<absl::Duration> take_term(absl::string_view& text) {
  const absl::string_view digits =
      take_word(text, [](char c) { return absl::ascii_isdigit(c) || c == '.'; });
  const absl::string_view name = take_word(text, absl::ascii_isalpha);
  double count = 0;
  if (!absl::SimpleAtod(digits, &count) || name == "M") return std::nullopt;
  for (const TimeUnit& unit : kTimeUnits) {
    if (std::ranges::count(names_of(unit), absl::AsciiStrToLower(name)) > 0)
      return count * unit.length;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<absl::Duration> parse_duration(std::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(to_absl(text));
  if (absl::AsciiStrToLower(rest) == "forever") return absl::InfiniteDuration();
  absl::Duration sum;
  if (rest == "0") return sum;
  while (const std::optional<absl::Duration> term = take_term(rest)) {
    sum += *term;
    if (rest.empty()) return sum;
  }
  return invalid(R"("%s" is not a duration such as 90s, 10m, 1h, 7d or forever)",
                 absl::Utf8SafeCHexEscape(to_absl(text.substr(0, 100))));
}

std::string duration_text(absl::Duration duration) {
  if (duration == absl::InfiniteDuration()) return "forever";
  if (duration == absl::ZeroDuration()) return "0s";
  // People count a table's history in days, not in weeks.
  const auto* const unit = std::find_if(
      kTimeUnits.begin() + 1, kTimeUnits.end() - 1,
      [duration](const TimeUnit& unit) { return duration % unit.length == absl::ZeroDuration(); });
  return absl::StrFormat("%d%s", duration / unit->length, names_of(*unit).front());
}

}  // namespace tiltyard::core
