// Roaring's portable format, container by container. CRoaring can neither list a bitmap's intervals
// nor write one form for each set, except by visiting every value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/interval.h"

namespace tiltyard::core {

/// The values of a bitmap that share their high 16 bits.
struct RoaringContainer {
  enum class Form : std::uint8_t { kArray, kBitset, kRuns };
  static constexpr std::size_t kSpan = 65'536;

  std::uint16_t key = 0;
  /// How many values the header says that it holds.
  std::size_t size = 0;
  Form form = Form::kArray;
  /// Its 16-bit values, its 64-bit words, or the first value and the length less one of each run.
  std::string_view bytes;
};

/// Splits the bitmap at the front of `bytes`, and moves `bytes` past it. Safe on any input, but it
/// does not look inside the containers. The functions below need ones whose contents are valid.
absl::StatusOr<std::vector<RoaringContainer>> take_roaring_containers(std::string_view& bytes);

/// In ascending order, and as few as can be.
std::vector<Interval> intervals_in(std::span<const RoaringContainer> containers);

/// The portable form in which a container has runs exactly if they are fewer than 2,048, and fewer
/// than half its values. So equal sets give equal bytes. Stored digests depend on that rule.
std::string canonical_roaring(std::span<const RoaringContainer> containers);

}  // namespace tiltyard::core
