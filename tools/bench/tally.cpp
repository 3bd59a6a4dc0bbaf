#include "tools/bench/tally.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>

#include <absl/strings/ascii.h>

namespace tiltyard::tools {
namespace {

constexpr std::size_t kMaxErrorKinds = 20;
constexpr double kBucketWidth = 0.001;

std::string error_kind(const Outcome& outcome) {
  std::string kind = std::string(to_string(outcome.status)) + ": ";
  for (const char c : outcome.message) {
    if (!absl::ascii_isdigit(c)) {
      kind += c;
    } else if (kind.back() != 'N') {
      kind += 'N';
    }
  }
  return kind;
}

}  // namespace

void Tally::count(const Outcome& outcome, Duration latency) {
  if (outcome.committed()) {
    const double ms = std::chrono::duration<double, std::milli>(latency).count();
    ++by_latency[static_cast<int>(std::ceil(std::log(std::max(ms, 1e-6)) / kBucketWidth))];
    ++committed;
    crossed_compaction += outcome.crossed_compaction ? 1 : 0;
    return;
  }
  ++failed;
  const std::string kind = error_kind(outcome);
  ++errors[errors.size() < kMaxErrorKinds || errors.contains(kind) ? kind : "others"];
}

std::optional<double> Tally::quantile_ms(double share) const {
  double left = std::ceil(share * static_cast<double>(committed));
  for (const auto& [bucket, count] : by_latency) {
    left -= static_cast<double>(count);
    if (left <= 0) return std::exp(bucket * kBucketWidth);
  }
  return std::nullopt;
}

}  // namespace tiltyard::tools
