// Caps the memory that untrusted bytes may be decoded into.
#pragma once

#include <cstdint>

#include "core/base/status.h"

namespace tiltyard::core {

class ByteBudget {
 public:
  explicit ByteBudget(std::uint32_t limit) : limit_(limit), left_(limit) {}

  /// Call it before making room for `count` things of `size` bytes each.
  absl::Status take(std::uint64_t count, std::uint64_t size = 1) {
    if (size > 0 && count > left_ / size)
      return unsupported("values that take more than %d bytes of memory", limit_);
    left_ -= count * size;
    return absl::OkStatus();
  }

 private:
  std::uint64_t limit_;
  std::uint64_t left_;
};

}  // namespace tiltyard::core
