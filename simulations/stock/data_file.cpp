#include "simulations/stock/data_file.h"

#include <cstddef>
#include <utility>

#include "core/base/bytes.h"

namespace tiltyard::sim {
namespace {

/// The schema's position and size, and the fixed footer.
constexpr std::size_t kDataFileEndBytes = 16 + 40;

}  // namespace

std::string encode_data_file(std::string cells, const pb::Schema& schema, std::uint64_t rows) {
  pb::DataFileDescriptor descriptor;
  *descriptor.mutable_schema() = schema;
  descriptor.set_length(rows);
  const std::uint64_t schema_at = cells.size();
  std::string file = std::move(cells) + core::encode(descriptor);
  const std::uint64_t tables_at = file.size();
  // The columns have no metadata, so all that the footer points to starts in one place.
  for (const std::uint64_t number :
       {schema_at, tables_at - schema_at, tables_at, tables_at, tables_at}) {
    core::append_integer(file, number);
  }
  core::append_integer<std::uint32_t>(file, 1);
  core::append_integer<std::uint32_t>(file, schema.fields_size());
  core::append_integer<std::uint16_t>(file, 0);
  core::append_integer<std::uint16_t>(file, 3);
  return file + "LANC";
}

std::string_view cells_of_data_file(std::string_view bytes) {
  if (bytes.size() < kDataFileEndBytes || !bytes.ends_with("LANC")) return {};
  return bytes.substr(0, core::load<std::uint64_t>(bytes, bytes.size() - kDataFileEndBytes));
}

}  // namespace tiltyard::sim
