// Checks and copies Arrow's arrays, whether they came through the C Data Interface or through IPC.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"
#include "core/columns/column.h"

namespace tiltyard::core {

/// One array's buffers, borrowed and not yet trusted.
struct ArrowView {
  struct Buffer {
    const char* data = nullptr;
    /// The C Data Interface gives no sizes, so there it is as large as can be.
    std::uint64_t size = 0;
  };

  std::int64_t length = 0;
  std::int64_t offset = 0;
  /// -1 if not known.
  std::int64_t null_count = 0;
  /// Validity, and then values, or offsets, or offsets and bytes.
  std::vector<Buffer> buffers;
  /// A vector has one, for its items.
  std::vector<ArrowView> children;
};

/// How many buffers Arrow gives an array of this type.
std::size_t arrow_buffer_count(const ColumnType& type);

/// Adds the rows of `batch`, a struct array of type `row`, to `rows`.
absl::Status append_arrow_batch(const ColumnType& row, const ArrowView& batch, ByteBudget& budget,
                                Column& rows);

}  // namespace tiltyard::core
