#include "core/table/file_schema.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

/// Their names and types.
constexpr std::array kBlobChildren = {std::pair{"data", "large_binary"},
                                      std::pair{"uri", "string"}};

/// A file lists a blob with the members of its stored descriptor after it, and those have no ids.
/// A table lists it with the two children that users write.
absl::StatusOr<Fields> with_blobs_as_in_a_table(const Fields& stored) {
  std::int32_t highest_id = 0;
  for (const pb::Field& field : stored) highest_id = std::max(highest_id, field.id());

  Fields fields;
  for (auto field = stored.begin(); field != stored.end();) {
    pb::Field& kept = *fields.Add() = *field++;
    const auto next = std::find_if(field, stored.end(), [](auto& it) { return it.id() >= 0; });
    if (!is_blob_struct(kept) || next == field) continue;
    field = next;
    kept.mutable_metadata()->erase(kBlobKey);
    kept.mutable_metadata()->erase(kPackedKey);
    (*kept.mutable_metadata())[kExtensionKey] = kBlobExtension;
    for (const auto& [name, type] : kBlobChildren) {
      if (highest_id == std::numeric_limits<std::int32_t>::max()) return invalid("no id is left");
      pb::Field& child = *fields.Add();
      child.set_name(name);
      child.set_id(++highest_id);
      child.set_parent_id(kept.id());
      child.set_logical_type(type);
      child.set_nullable(true);
    }
  }
  return fields;
}

/// Format 2.0 gives a list or a struct a column of its own. Later formats do not.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxSchemaDepth.
void add_columns_below(std::int32_t parent, const FieldTree& fields, DataFileVersion version,
                       FieldIds& columns) {
  for (const std::int32_t id : fields.children(parent)) {
    const bool is_column = fields.is_column(id);
    if (is_column || version.minor == 0) columns.push_back(id);
    if (!is_column) add_columns_below(id, fields, version, columns);
  }
}

}  // namespace

absl::StatusOr<FileSchema> FileSchema::of(const DataFileFooter& footer) {
  pb::Schema schema;
  if (!decode(footer.schema, schema)) return corrupt("its schema is damaged");
  absl::StatusOr<Fields> fields = with_blobs_as_in_a_table(schema.fields());
  RETURN_IF_ERROR(
      about("the file's schema", fields.ok() ? check_schema(*fields) : fields.status()));
  *schema.mutable_fields() = *std::move(fields);
  return FileSchema(std::move(schema), footer.version);
}

FileSchema::FileSchema(pb::Schema schema, DataFileVersion version)
    : schema_(std::make_unique<const pb::Schema>(std::move(schema))), fields_(schema_->fields()) {
  add_columns_below(kNoParent, fields_, version, columns_);
}

absl::Status FileSchema::check_column_count(const DataFileFooter& footer) const {
  if (columns_.size() == footer.columns) return absl::OkStatus();
  return unsupported("the file has %d columns where its fields call for %d", footer.columns,
                     columns_.size());
}

}  // namespace tiltyard::core
