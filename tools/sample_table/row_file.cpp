#include "tools/rows/row_file.h"

#include <array>
#include <bitset>
#include <optional>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "io/clock.h"

namespace tiltyard::tools {
namespace {

constexpr std::array kRowColumns = {&Row::id, &Row::value};
constexpr std::size_t kRowFooterBytes = 40;
constexpr std::size_t kRowTableEntryBytes = 16;

// The few messages that describe a page are spelt out by field number, which is shorter than
// their definitions would be.

std::string wire_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string wire_number(std::uint64_t field, std::uint64_t value) {
  return wire_varint(field << 3) + wire_varint(value);
}

std::string wire_bytes(std::uint64_t field, const std::string& bytes) {
  return wire_varint((field << 3) | 2) + wire_varint(bytes.size()) + bytes;
}

std::string direct_encoding(const std::string& type_url, const std::string& message) {
  return wire_bytes(2, wire_bytes(1, wire_bytes(1, type_url) + wire_bytes(2, message)));
}

/// Says that a page is its 64-bit values as they are, none of them null.
std::string flat_page_encoding(std::uint64_t rows, RowFormat format) {
  if (format == RowFormat::k20) {
    const std::string flat = wire_bytes(1, wire_number(1, 64) + wire_bytes(2, ""));
    const std::string no_nulls = wire_bytes(1, wire_bytes(1, flat));
    return direct_encoding("/lance.encodings.ArrayEncoding", wire_bytes(2, no_nulls));
  }
  const std::string full_zip = wire_number(3, 64) + wire_number(5, rows) + wire_number(6, rows) +
                               wire_bytes(7, wire_bytes(1, wire_number(1, 64))) +
                               wire_bytes(8, wire_varint(1));
  return direct_encoding("/lance.encodings21.PageLayout", wire_bytes(3, full_zip));
}

/// Buffers start on multiples of 64 bytes.
std::size_t column_stride(std::size_t rows) { return (rows * sizeof(std::int64_t) + 63) / 64 * 64; }

std::string one_page_column(std::size_t column, std::size_t rows, RowFormat format) {
  const std::string page = wire_bytes(1, wire_varint(column * column_stride(rows))) +
                           wire_bytes(2, wire_varint(rows * sizeof(std::int64_t))) +
                           wire_number(3, rows) + wire_bytes(4, flat_page_encoding(rows, format));
  return wire_bytes(1, direct_encoding("/lance.encodings.ColumnEncoding", wire_bytes(1, ""))) +
         wire_bytes(2, page);
}

/// Appends `section` to `file`, and its position and size to `table`.
void append_section(std::string& file, std::string& table, const std::string& section) {
  core::append_integer<std::uint64_t>(table, file.size());
  core::append_integer<std::uint64_t>(table, section.size());
  file += section;
}

/// The number of rows in the file's descriptor, or nothing if there is no descriptor where
/// `encode_rows` puts it.
std::optional<std::uint64_t> described_row_count(std::string_view bytes) {
  if (bytes.size() < kRowFooterBytes + kRowTableEntryBytes) return std::nullopt;
  const std::size_t entry = bytes.size() - kRowFooterBytes - kRowTableEntryBytes;
  const auto position = core::load<std::uint64_t>(bytes, entry);
  const auto size = core::load<std::uint64_t>(bytes, entry + sizeof position);
  pb::DataFileDescriptor descriptor;
  if (position > entry || !core::decode(bytes.substr(position, size), descriptor)) {
    return std::nullopt;
  }
  return descriptor.length();
}

}  // namespace

std::vector<Row> numbered_rows(std::int64_t first, std::size_t count) {
  std::vector<Row> rows(count);
  for (Row& row : rows) row.id = first++;
  return rows;
}

pb::Schema row_schema() {
  pb::Schema schema;
  for (const char* name : {"id", "value"}) {
    pb::Field& field = *schema.add_fields();
    field.set_name(name);
    field.set_id(schema.fields_size() - 1);
    field.set_parent_id(-1);
    field.set_logical_type("int64");
    field.set_nullable(true);
    field.set_encoding(1);
  }
  return schema;
}

std::string encode_rows(std::span<const Row> rows, RowFormat format) {
  static const std::string kSchema = core::encode(row_schema());
  std::string file;
  for (std::size_t column = 0; column < kRowColumns.size(); ++column) {
    for (const Row& row : rows) core::append_integer(file, row.*kRowColumns[column]);
    file.resize((column + 1) * column_stride(rows.size()));
  }

  std::string buffer_table;
  append_section(file, buffer_table, wire_bytes(1, kSchema) + wire_number(2, rows.size()));
  const std::uint64_t columns_at = file.size();
  std::string column_table;
  for (std::size_t column = 0; column < kRowColumns.size(); ++column) {
    append_section(file, column_table, one_page_column(column, rows.size(), format));
  }
  const std::uint64_t column_table_at = file.size();
  file += column_table + buffer_table;

  core::append_integer<std::uint64_t>(file, columns_at);
  core::append_integer<std::uint64_t>(file, column_table_at);
  core::append_integer<std::uint64_t>(file, column_table_at + column_table.size());
  core::append_integer<std::uint32_t>(file, 1);
  core::append_integer<std::uint32_t>(file, kRowColumns.size());
  // A footer calls version 2.0 by its old name, 0.3.
  const bool oldest = format == RowFormat::k20;
  core::append_integer<std::uint16_t>(file, oldest ? 0 : 2);
  core::append_integer<std::uint16_t>(file, oldest ? 3 : static_cast<std::uint16_t>(format));
  return file + "LANC";
}

absl::StatusOr<std::vector<Row>> decode_rows(std::string_view bytes) {
  const std::optional<std::uint64_t> count = described_row_count(bytes);
  if (count && *count <= bytes.size() && 2 * column_stride(*count) <= bytes.size()) {
    std::vector<Row> rows(*count);
    for (std::size_t column = 0; column < kRowColumns.size(); ++column) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::size_t at = (column * column_stride(rows.size())) + (i * sizeof(std::int64_t));
        rows[i].*kRowColumns[column] = core::load<std::int64_t>(bytes, at);
      }
    }
    // Encoding them again proves that the file is laid out as was just assumed.
    for (const RowFormat format : {RowFormat::k20, RowFormat::k21, RowFormat::k22}) {
      if (encode_rows(rows, format) == bytes) return rows;
    }
  }
  return core::corrupt("not a data file of tiltyard's own test rows");
}

std::string random_data_file_name() {
  return data_file_name(io::system_entropy().next(), io::system_entropy().next());
}

std::string data_file_name(std::uint64_t high, std::uint64_t low) {
  return absl::StrFormat("%s%010x%016x.lance", std::bitset<24>(high).to_string(), high >> 24, low);
}

pb::DataFragment row_fragment(std::string name, std::uint64_t rows, std::uint64_t file_size,
                              RowFormat format) {
  pb::DataFragment fragment;
  fragment.set_physical_rows(rows);
  pb::DataFile& file = *fragment.add_files();
  file.set_path(std::move(name));
  for (const int column : {0, 1}) {
    file.add_fields(column);
    file.add_column_indices(column);
  }
  file.set_file_major_version(2);
  file.set_file_minor_version(static_cast<std::uint32_t>(format));
  file.set_file_size_bytes(file_size);
  return fragment;
}

}  // namespace tiltyard::tools
