// Notices when manifests are being written fast enough to fill a disk. Each one repeats every
// fragment, and they stay until Lance's cleanup removes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "core/base/instant.h"

namespace tiltyard::core {

class WriteRate {
 public:
  static constexpr std::uint64_t kWarnAtBytesPerSecond = std::uint64_t{32} << 20;
  static constexpr std::chrono::seconds kWindow{5};
  static constexpr std::chrono::minutes kQuietAfterWarning{10};

  /// Counts a manifest, and returns a warning if one is due.
  std::optional<std::string> add(std::uint64_t bytes, Instant now);

 private:
  std::optional<Instant> window_start_;
  std::uint64_t window_bytes_ = 0;
  Instant quiet_until_ = Instant::min();
};

}  // namespace tiltyard::core
