#include "simulations/stock/data_file.h"

#include <cstdint>

#include "core/base/bytes.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::sim {
namespace {

constexpr std::size_t kFooterBytes = 40;
/// The schema's position and size come just before the footer.
constexpr std::size_t kDataFileEndBytes = 16 + kFooterBytes;

/// A merged column with nulls has their bitmap ahead of its values, so those must be looked up.
std::string_view last_buffer_of_column(std::string_view file, std::size_t column) {
  const std::size_t entry =
      core::load<std::uint64_t>(file, file.size() - kFooterBytes + 8) + (16 * column);
  pb::ColumnMetadata metadata;
  if (entry + 16 > file.size() ||
      !core::decode(file.substr(core::load<std::uint64_t>(file, entry),
                                core::load<std::uint64_t>(file, entry + 8)),
                    metadata) ||
      metadata.pages_size() != 1)
    return {};
  const pb::ColumnMetadata::Page& page = metadata.pages(0);
  return file.substr(*page.buffer_positions().rbegin(), *page.buffer_sizes().rbegin());
}

}  // namespace

std::string_view cells_of_column(std::string_view file, std::size_t columns, std::size_t rows,
                                 std::size_t column) {
  if (file.size() < kDataFileEndBytes || !file.ends_with("LANC")) return {};
  const std::size_t size = rows * sizeof(std::uint32_t);
  const std::size_t stride = (size + 63) / 64 * 64;
  const auto schema_at = core::load<std::uint64_t>(file, file.size() - kDataFileEndBytes);
  if (schema_at == columns * stride) return file.substr(column * stride, size);
  if (core::load<std::uint32_t>(file, file.size() - 12) != columns) return {};
  const std::string_view cells = last_buffer_of_column(file, column);
  return cells.size() == size ? cells : std::string_view();
}

}  // namespace tiltyard::sim
