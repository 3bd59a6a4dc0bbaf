// A simulated table's data files: format 2.0, with 32-bit values. A null holds 0.
#pragma once

#include <cstddef>
#include <string_view>

namespace tiltyard::sim {

/// The values of one column. Without nulls they are found without decoding any metadata: each
/// column is one buffer, at the next multiple of 64 bytes. Empty if the file is cut short, or has
/// other columns or rows.
std::string_view cells_of_column(std::string_view file, std::size_t columns, std::size_t rows,
                                 std::size_t column);

}  // namespace tiltyard::sim
