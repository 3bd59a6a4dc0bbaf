// Consecutive numbers, by which sets of rows are walked without visiting each row.
#pragma once

#include <cstdint>

namespace tiltyard::core {

/// Both ends are included, so it is never empty.
struct Interval {
  std::uint64_t size() const { return std::uint64_t{last} - first + 1; }

  std::uint32_t first = 0;
  std::uint32_t last = 0;

  friend bool operator==(const Interval&, const Interval&) = default;
};

}  // namespace tiltyard::core
