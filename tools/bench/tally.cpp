#include "tools/bench/tally.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>

#include <absl/strings/ascii.h>

namespace tiltyard::tools {
namespace {

constexpr std::size_t kMaxErrorKinds = 20;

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
    latencies_ms.push_back(std::chrono::duration<float, std::milli>(latency).count());
    crossed_compaction += outcome.crossed_compaction ? 1 : 0;
    return;
  }
  ++failed;
  const std::string kind = error_kind(outcome);
  ++errors[errors.size() < kMaxErrorKinds || errors.contains(kind) ? kind : "others"];
}

std::optional<double> Tally::quantile_ms(double share) const {
  if (latencies_ms.empty()) return std::nullopt;
  std::vector<float> sorted = latencies_ms;
  const auto rank = static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(ok()))) - 1;
  std::ranges::nth_element(sorted, sorted.begin() + rank);
  return sorted[rank];
}

}  // namespace tiltyard::tools
