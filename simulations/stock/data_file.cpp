#include "simulations/stock/data_file.h"

#include <cstdint>

#include "core/base/bytes.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::sim {
namespace {

constexpr std::size_t kFooterBytes = 40;
/// The schema's position and size come just before the footer.
constexpr std::size_t kDataFileEndBytes = 16 + kFooterBytes;

std::uint64_t schema_position(std::string_view file) {
  return core::load<std::uint64_t>(file, file.size() - kDataFileEndBytes);
}

/// A merged column with nulls has their bitmap ahead of its values, so those must be looked up.
std::string_view last_buffer_of_column(std::string_view file, std::size_t column) {
  const std::size_t entry =
      core::load<std::uint64_t>(file, file.size() - kFooterBytes + 8) + (16 * column);
  pb::ColumnMetadata metadata;
  if (entry + 16 > file.size() ||
      !core::decode(file.substr(core::load<std::uint64_t>(file, entry),
                                core::load<std::uint64_t>(file, entry + 8)),
                    metadata) ||
      metadata.pages_size() != 1 || metadata.pages(0).buffer_positions().empty())
    return {};
  const pb::ColumnMetadata::Page& page = metadata.pages(0);
  return file.substr(*page.buffer_positions().rbegin(), *page.buffer_sizes().rbegin());
}

}  // namespace

DataFileCells::DataFileCells(std::string_view file, std::size_t columns, std::size_t rows)
    : columns_(columns), column_bytes_(rows * sizeof(std::uint32_t)) {
  if (file.size() < kDataFileEndBytes || !file.ends_with("LANC")) return;
  file_ = file;
  has_struct_ = file.find("struct", schema_position(file)) != std::string_view::npos;
}

std::string_view DataFileCells::of_column(std::size_t column) const {
  if (file_.empty()) return {};
  // In a flat file without nulls each column is one buffer, at the next multiple of 64 bytes.
  const std::size_t stride = (column_bytes_ + 63) / 64 * 64;
  if (!has_struct_ && schema_position(file_) == columns_ * stride)
    return file_.substr(column * stride, column_bytes_);
  if (core::load<std::uint32_t>(file_, file_.size() - 12) != columns_) return {};
  const std::string_view cells = last_buffer_of_column(file_, column);
  return cells.size() == column_bytes_ ? cells : std::string_view();
}

}  // namespace tiltyard::sim
