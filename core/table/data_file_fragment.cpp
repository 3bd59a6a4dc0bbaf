#include "core/table/data_file_fragment.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/table/file_schema.h"

namespace tiltyard::core {
namespace {

absl::Status check_same_field(const pb::Field& in_file, const pb::Field& in_table,
                              const FieldTree& table) {
  const auto path = [&] { return table.path(in_table.id()); };
  if (in_file.logical_type() != in_table.logical_type()) {
    return invalid("field \"%s\" is %s in the file, but %s in the table", path(),
                   in_file.logical_type(), in_table.logical_type());
  }
  if (in_file.nullable() && !in_table.nullable()) {
    return invalid("field \"%s\" is nullable in the file, but not in the table", path());
  }
  if (fills_one_column(in_file) != fills_one_column(in_table) ||
      is_blob(in_file) != is_blob(in_table)) {
    return invalid("field \"%s\" is packed or a blob in only one of the file and the table",
                   path());
  }
  return absl::OkStatus();
}

/// Walks two checked schemas together.
class ColumnMatcher {
 public:
  ColumnMatcher(const FileSchema& file, const Fields& table)
      : file_(file.fields()), table_(table) {}

  /// The table's id for each of the file's.
  absl::StatusOr<std::map<std::int32_t, std::int32_t>> match() && {
    RETURN_IF_ERROR(match_children(kNoParent, kNoParent, Packing::kOwnColumns));
    return std::move(table_ids_);
  }

 private:
  /// Whether a field has columns of its own, or lies within a blob's or a packed struct's.
  enum class Packing : std::uint8_t { kOwnColumns, kWithinParent };

  // NOLINTBEGIN(misc-no-recursion): no deeper than kMaxSchemaDepth.
  absl::Status match_children(std::int32_t in_file, std::int32_t in_table, Packing packing) {
    const FieldIds& given = file_.children(in_file);
    const FieldIds& wanted = table_.children(in_table);
    const auto same_name = [&](std::int32_t a, std::int32_t b) {
      return file_.find(a)->name() == table_.find(b)->name();
    };
    if (packing == Packing::kWithinParent && !std::ranges::equal(given, wanted, same_name)) {
      return invalid("the packed field \"%s\" must have all the table's children, in order",
                     table_.path(in_table));
    }
    std::map<std::string_view, const pb::Field*> unmatched;
    for (const std::int32_t id : wanted) unmatched[table_.find(id)->name()] = table_.find(id);
    for (const std::int32_t id : given) {
      const auto match = unmatched.extract(file_.find(id)->name());
      if (match.empty()) return invalid("the table has no field \"%s\"", file_.path(id));
      RETURN_IF_ERROR(match_field(*file_.find(id), *match.mapped(), packing));
    }
    for (const auto& [name, field] : unmatched) {
      // A parent that is present needs some child to give it its rows.
      if (!field->nullable() || given.empty()) {
        return invalid("the file lacks the required field \"%s\"", table_.path(field->id()));
      }
    }
    return absl::OkStatus();
  }

  absl::Status match_field(const pb::Field& in_file, const pb::Field& in_table, Packing packing) {
    RETURN_IF_ERROR(check_same_field(in_file, in_table, table_));
    table_ids_[in_file.id()] = in_table.id();
    // What is stored of a blob does not depend on its children.
    if (is_blob(in_file)) return absl::OkStatus();
    const bool packed = fills_one_column(in_file);
    return match_children(in_file.id(), in_table.id(), packed ? Packing::kWithinParent : packing);
  }
  // NOLINTEND(misc-no-recursion)

  const FieldTree& file_;
  FieldTree table_;
  std::map<std::int32_t, std::int32_t> table_ids_;
};

}  // namespace

absl::StatusOr<pb::DataFragment> fragment_of(
    const DataFileFooter& footer, std::string_view path_under_data,
    const google::protobuf::RepeatedPtrField<pb::Field>& table_schema) {
  RETURN_IF_ERROR(check_file_name(path_under_data));
  if (footer.rows == 0 || footer.rows > kMaxFragmentRows) {
    return invalid("the file has %d rows; a fragment has 1 to %d", footer.rows, kMaxFragmentRows);
  }
  ASSIGN_OR_RETURN(const FileSchema stored, FileSchema::of(footer));
  RETURN_IF_ERROR(about("the table's schema", check_schema(table_schema)));
  ASSIGN_OR_RETURN(const auto table_ids, ColumnMatcher(stored, table_schema).match());
  RETURN_IF_ERROR(stored.check_column_count(footer));

  pb::DataFragment fragment;
  fragment.set_physical_rows(footer.rows);
  pb::DataFile& file = *fragment.add_files();
  file.set_path(std::string(path_under_data));
  file.set_file_major_version(footer.version.major);
  file.set_file_minor_version(footer.version.minor);
  file.set_file_size_bytes(footer.file_size);
  for (const std::int32_t id : stored.columns()) {
    file.add_column_indices(file.fields_size());
    file.add_fields(table_ids.at(id));
  }
  return fragment;
}

}  // namespace tiltyard::core
