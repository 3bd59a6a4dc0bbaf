#include "simulations/stock/data_file.h"

#include <cstdint>

#include "core/base/bytes.h"

namespace tiltyard::sim {
namespace {

/// The schema's position and size, and the fixed footer.
constexpr std::size_t kDataFileEndBytes = 16 + 40;

}  // namespace

std::string_view cells_of_column(std::string_view file, std::size_t columns, std::size_t rows,
                                 std::size_t column) {
  if (file.size() < kDataFileEndBytes || !file.ends_with("LANC")) return {};
  const std::size_t size = rows * sizeof(std::uint32_t);
  const std::size_t stride = (size + 63) / 64 * 64;
  const auto schema_at = core::load<std::uint64_t>(file, file.size() - kDataFileEndBytes);
  return schema_at == columns * stride ? file.substr(column * stride, size) : std::string_view();
}

}  // namespace tiltyard::sim
