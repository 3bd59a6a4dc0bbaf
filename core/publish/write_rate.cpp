#include "core/publish/write_rate.h"

#include <utility>

#include <absl/strings/str_format.h>

namespace tiltyard::core {

std::optional<std::string> WriteRate::add(std::uint64_t bytes, Instant now) {
  if (!window_start_) window_start_ = now;
  window_bytes_ += bytes;
  const std::chrono::duration<double> elapsed = now - *window_start_;
  if (elapsed < kWindow) return std::nullopt;
  const double rate = static_cast<double>(std::exchange(window_bytes_, 0)) / elapsed.count();
  window_start_ = now;
  if (rate <= kWarnAtBytesPerSecond || now < quiet_until_) return std::nullopt;
  quiet_until_ = now + kQuietAfterWarning;
  return absl::StrFormat(
      "manifests are being written at %.0f MiB a second. Set publish_interval for fewer, compact "
      "for smaller ones, and run Lance's cleanup",
      rate / (1 << 20));
}

}  // namespace tiltyard::core
