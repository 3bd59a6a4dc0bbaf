// CRoaring's "safe" reader checks lengths but trusts contents, and bad contents corrupt the heap.
#pragma once

#include <cstddef>
#include <string_view>

#include <absl/status/statusor.h>

namespace tiltyard::core {

/// Checks every part of the portable Roaring bitmap at the front of `bytes`. Returns its length.
absl::StatusOr<std::size_t> validate_roaring(std::string_view bytes);

}  // namespace tiltyard::core
