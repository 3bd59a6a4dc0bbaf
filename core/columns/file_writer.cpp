#include "core/columns/file_writer.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/columns/format_2_0.h"
#include "core/columns/format_2_1.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kBufferAlignment = 64;
constexpr std::size_t kFooterRoomBytes = 4096;

std::optional<ValueFault> find_null_struct(const ColumnType& type, const Column& column,
                                           const Validity& /*parent*/) {
  if (type.shape != ColumnType::Shape::kStruct || column.valid.empty()) return std::nullopt;
  return ValueFault{
      static_cast<std::size_t>(std::ranges::find(column.valid, 0) - column.valid.begin()),
      "the table's file version, 2.0, cannot hold a null struct"};
}

void set_encoding(pb::PageEncoding& encoding, std::string_view type, std::string value) {
  pb::PageEncoding::Typed& typed = *encoding.mutable_direct()->mutable_encoding();
  typed.set_type_url(std::string(type));
  typed.set_value(std::move(value));
}

FileExtent append_aligned(std::string& file, const std::string& buffer) {
  file.resize(round_up(file.size(), kBufferAlignment));
  file += buffer;
  return {file.size() - buffer.size(), buffer.size()};
}

/// Enough for a file of these columns, unless its names are very long.
std::size_t room_for(const NewColumns& columns) {
  constexpr std::size_t kMetadataBytesPerPage = 512;
  std::size_t size = kFooterRoomBytes;
  for (const std::vector<NewPage>& pages : columns) {
    for (const NewPage& page : pages) {
      size += kMetadataBytesPerPage;
      for (const std::string& buffer : page.buffers) size += kBufferAlignment + buffer.size();
    }
  }
  return size;
}

/// Appends the pages' buffers to `file`, and returns the column's metadata.
std::string append_column(std::string& file, std::vector<NewPage> pages, DataFileVersion version) {
  pb::ColumnMetadata column;
  set_encoding(*column.mutable_encoding(), kColumnEncodingType, std::string(kPlainColumnEncoding));
  std::uint64_t first_row = 0;
  for (NewPage& page : pages) {
    pb::ColumnMetadata::Page& entry = *column.add_pages();
    for (const std::string& buffer : page.buffers) {
      entry.add_buffer_positions(append_aligned(file, buffer).position);
      entry.add_buffer_sizes(buffer.size());
    }
    entry.set_length(page.length);
    entry.set_first_row(std::exchange(first_row, first_row + page.length));
    set_encoding(*entry.mutable_encoding(),
                 version.minor == 0 ? kArrayEncodingType : kPageLayoutType,
                 std::move(page.encoding));
  }
  return encode(column);
}

void list_columns(const ColumnType& parent, pb::DataFile& entry) {
  for (const ColumnType& child : parent.children) {
    if (child.is_leaf() || entry.file_minor_version() == 0) {
      entry.add_column_indices(entry.fields_size());
      entry.add_fields(child.field().id());
    }
    list_columns(child, entry);
  }
}

}  // namespace

absl::Status check_encodable(const Batch& rows, DataFileVersion version) {
  if (version.minor == 0) return check_values(rows, find_null_struct);
  for (std::size_t i = 0; i < rows.type.children.size(); ++i) {
    const ColumnType& type = rows.type.children[i];
    if (const auto row = find_unencodable_row(type, rows.values.children[i])) {
      return unsupported("column \"%s\", row %d: thousands of empty lists among lists of bools",
                         type.name(), *row);
    }
  }
  return absl::OkStatus();
}

EncodedFile encode_data_file(const Batch& rows, DataFileVersion version, std::string name,
                             Pages pages) {
  INVARIANT(rows.size() > 0 && version.major == 2 && version.minor <= 2);
  NewColumns columns;
  for (std::size_t i = 0; i < rows.type.children.size(); ++i) {
    const ColumnType& type = rows.type.children[i];
    const Column& values = rows.values.children[i];
    INVARIANT(values.length == rows.size());
    if (version.minor == 0) {
      encode_2_0(type, values, pages, columns);
    } else {
      encode_2_1(type, values, version.minor == 2 ? ChunkSizes::kWide : ChunkSizes::kNarrow, pages,
                 columns);
    }
  }
  EncodedFile file;
  // Growing by doubling would copy a large file several times.
  file.bytes.reserve(room_for(columns));
  std::vector<std::string> metadata;
  for (auto& column : columns)
    metadata.push_back(append_column(file.bytes, std::move(column), version));
  pb::DataFileDescriptor descriptor;
  *descriptor.mutable_schema()->mutable_fields() = fields_under(rows.type);
  descriptor.set_length(rows.size());
  const FileExtent schema = append_aligned(file.bytes, encode(descriptor));
  append_data_file_footer(file.bytes, schema, metadata, version);

  file.fragment.set_physical_rows(rows.size());
  pb::DataFile& entry = *file.fragment.add_files();
  entry.set_path(std::move(name));
  entry.set_file_major_version(version.major);
  entry.set_file_minor_version(version.minor);
  entry.set_file_size_bytes(file.bytes.size());
  list_columns(rows.type, entry);
  INVARIANT(std::cmp_equal(entry.fields_size(), metadata.size()));
  return file;
}

}  // namespace tiltyard::core
