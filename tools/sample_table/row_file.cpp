#include "tools/sample_table/row_file.h"

#include <utility>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/columns/file_reader.h"
#include "core/columns/file_writer.h"
#include "core/format/paths.h"
#include "io/clock.h"

namespace tiltyard::tools {
namespace {

const core::ColumnType& sample_row_type() {
  static const core::ColumnType type = core::row_type_of(row_schema().fields()).value();
  return type;
}

}  // namespace

std::vector<Row> numbered_rows(std::int64_t first, std::size_t count) {
  std::vector<Row> rows(count);
  for (Row& row : rows) row.id = first++;
  return rows;
}

pb::Schema row_schema() { return as_rows({}).schema(); }

Rows as_rows(std::span<const Row> rows) {
  RowsBuilder builder({{"id", "int64"}, {"value", "int64"}});
  for (const Row& row : rows) builder.add({row.id, row.value});
  return builder.finish().value();
}

Rows as_keys(std::span<const std::int64_t> ids) {
  RowsBuilder builder({{"id", "int64"}});
  for (const std::int64_t id : ids) builder.add({id});
  return builder.finish().value();
}

std::string encode_rows(std::span<const Row> rows) {
  const core::Column empty{.length = rows.size()};
  core::Batch batch{sample_row_type(), {.length = rows.size(), .children = {empty, empty}}};
  for (const Row& row : rows) {
    core::append_integer(batch.values.children[0].data, row.id);
    core::append_integer(batch.values.children[1].data, row.value);
  }
  return core::encode_data_file(batch, {.major = 2, .minor = 0}, "").bytes;
}

absl::StatusOr<std::vector<Row>> decode_rows(std::string_view bytes, const pb::DataFile& entry) {
  core::ByteBudget budget(1024 * core::kMiB);
  ASSIGN_OR_RETURN(const core::Column values,
                   core::decode_data_file(bytes, entry, sample_row_type(), budget));
  std::vector<Row> rows(values.length);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {core::load<std::int64_t>(values.children[0].data, 8 * i),
               core::load<std::int64_t>(values.children[1].data, 8 * i)};
  }
  return rows;
}

std::string random_data_file_name() {
  return core::data_file_name(io::system_entropy().next(), io::system_entropy().next());
}

pb::DataFragment row_fragment(std::string name, std::uint64_t rows, std::uint64_t file_size) {
  pb::DataFragment fragment;
  fragment.set_physical_rows(rows);
  pb::DataFile& file = *fragment.add_files();
  file.set_path(std::move(name));
  for (const int column : {0, 1}) {
    file.add_fields(column);
    file.add_column_indices(column);
  }
  file.set_file_major_version(2);
  file.set_file_size_bytes(file_size);
  return fragment;
}

}  // namespace tiltyard::tools
