// The rows that a Delete or an Update names in its intent: by address, as bitmaps, or both.
//
// They are taken one fragment at a time. A bitmap in memory can be a hundred times the size of the
// input that it came from, so they must not all be built before any has been checked.
#pragma once

#include <cstddef>
#include <cstdint>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "core/format/bitmap.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// The fragments that one transaction's addresses, or its bitmaps, may name.
inline constexpr std::size_t kMaxAffectedFragments = std::size_t{1} << 20;

/// Visits each fragment that has affected rows, in order of id, until there is an error. Refuses a
/// malformed bitmap, and too many fragments. Whether the rows exist is not checked.
absl::Status for_each_affected(const Intent& intent,
                               absl::FunctionRef<absl::Status(std::uint32_t, Bitmap)> visit);

/// Turns the addresses of each fragment that has many into a bitmap, so that no later step costs in
/// proportion to their number. `for_each_affected` gives the same as before.
void pack_affected_rows(Intent& intent);

}  // namespace tiltyard::core
