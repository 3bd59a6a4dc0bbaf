// Spans of time as people write them.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace tiltyard::core {

/// Reads "90s", "1h30m", "1.5 hours", "7 days", "0" or "forever". A number without a unit is
/// refused, and so is "M", which may mean minutes or months.
absl::StatusOr<absl::Duration> parse_duration(std::string_view text);

/// In the largest unit that gives a whole number: "7d", "90s" or "forever".
std::string duration_text(absl::Duration duration);

}  // namespace tiltyard::core
