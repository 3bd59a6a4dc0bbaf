#include "core/table/column_checker.h"

#include <algorithm>
#include <cstddef>

#include "core/base/status.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kMaxFileSchemasKept = 8;

/// Compares fields of a file with fields of a table, and collects the differences that it cannot
/// judge.
class FieldComparison {
 public:
  FieldComparison(const FieldTree& file, const FieldTree& table, CheckedColumns& checked)
      : file_(file), table_(table), checked_(checked) {}

  /// Compares the two, what is packed within them, and their ancestors.
  absl::Status compare_column(std::int32_t in_file, std::int32_t in_table) {
    const FieldIds stored = file_.ancestors(in_file);
    const FieldIds listed = table_.ancestors(in_table);
    if (stored.size() != listed.size()) {
      return invalid(R"(its column "%s" is listed as the table's "%s")", file_.path(in_file),
                     table_.path(in_table));
    }
    RETURN_IF_ERROR(compare_field(in_file, in_table));
    RETURN_IF_ERROR(compare_each(stored, listed));
    const pb::Field& field = *table_.find(in_table);
    if (!fills_one_column(field) || is_blob(field)) return absl::OkStatus();
    return compare_packed(in_file, in_table);
  }

 private:
  absl::Status compare_packed(std::int32_t in_file, std::int32_t in_table) {
    const FieldIds stored = file_.descendants(in_file);
    const FieldIds listed = table_.descendants(in_table);
    if (stored.size() != listed.size()) {
      return invalid("its packed column \"%s\" has %d members, but the table's has %d",
                     file_.path(in_file), stored.size(), listed.size());
    }
    return compare_each(stored, listed);
  }

  absl::Status compare_each(const FieldIds& stored, const FieldIds& listed) {
    for (std::size_t i = 0; i < stored.size(); ++i) {
      RETURN_IF_ERROR(compare_field(stored[i], listed[i]));
    }
    return absl::OkStatus();
  }

  absl::Status compare_field(std::int32_t in_file, std::int32_t in_table) {
    const pb::Field& stored = *file_.find(in_file);
    const pb::Field& listed = *table_.find(in_table);
    // A table whose blob is a struct still reads the files in which it was binary.
    const bool both_blobs = is_blob_struct(listed) && is_blob(stored);
    if (!both_blobs && stored.logical_type() != listed.logical_type()) {
      return invalid(R"(its column "%s" is %s, but is listed as the table's "%s", which is %s)",
                     file_.path(in_file), stored.logical_type(), table_.path(in_table),
                     listed.logical_type());
    }
    if (fills_one_column(stored) != fills_one_column(listed) ||
        is_blob(stored) != is_blob(listed)) {
      return invalid("\"%s\" is packed or a blob in only one of the file and the table",
                     table_.path(in_table));
    }
    if (stored.name() != listed.name() && !is_list_item(listed)) {
      checked_.other_names[in_table] = stored.name();
    }
    if (stored.nullable() && !listed.nullable()) checked_.may_hold_nulls.insert(in_table);
    return absl::OkStatus();
  }

  /// Writers call a list's only child "item" or "element", and it cannot be taken for another.
  bool is_list_item(const pb::Field& listed) const {
    const pb::Field* parent = table_.find(listed.parent_id());
    return parent != nullptr && parent->logical_type() != "struct";
  }

  const FieldTree& file_;
  const FieldTree& table_;
  CheckedColumns& checked_;
};

}  // namespace

absl::StatusOr<CheckedColumns> ColumnChecker::check(const pb::DataFile& entry, const Fields& table,
                                                    const DataFileFooter& footer) {
  ASSIGN_OR_RETURN(const FileSchema* file, schema_of(footer));
  RETURN_IF_ERROR(file->check_column_count(footer));
  const FieldTree& listed = tables_.try_emplace(&table, table).first->second;

  CheckedColumns checked;
  FieldComparison comparison(file->fields(), listed, checked);
  for (int i = 0; i < std::min(entry.fields_size(), entry.column_indices_size()); ++i) {
    const std::int32_t column = entry.column_indices(i);
    const std::int32_t id = entry.fields(i);
    // Lance 13 reads nulls for it.
    if (column < 0 && listed.is_column(id))
      return invalid("field %s cannot have column index %d", listed.path(id), column);
    if (column < 0 || !listed.contains(id)) continue;
    if (column >= std::ssize(file->columns())) return invalid("it has no column %d", column);
    const std::int32_t stored = file->columns()[column];
    RETURN_IF_ERROR(comparison.compare_column(stored, id));
    if (is_blob_struct(*file->fields().find(stored))) checked.blob_columns.push_back(column);
  }
  return checked;
}

absl::StatusOr<const FileSchema*> ColumnChecker::schema_of(const DataFileFooter& footer) {
  auto key = std::pair(footer.version.minor, footer.schema);
  if (const auto known = files_.find(key); known != files_.end()) return &known->second;
  ASSIGN_OR_RETURN(FileSchema schema, FileSchema::of(footer));
  if (files_.size() == kMaxFileSchemasKept) files_.clear();
  return &files_.emplace(std::move(key), std::move(schema)).first->second;
}

absl::Status misnamed_column(const FieldNames& other_names, const FieldTree& table) {
  const auto& [id, name] = *other_names.begin();
  return invalid(R"(Lance would read its column "%s" as the table's "%s")", name, table.path(id));
}

bool has_names(const FieldNames& names, const FieldTree& schema) {
  return std::ranges::all_of(names, [&](const auto& named) {
    const pb::Field* field = schema.find(named.first);
    return field != nullptr && field->name() == named.second;
  });
}

bool has_exchanged_names(const FieldNames& other_names, const pb::DataFile& entry,
                         const FieldTree& table) {
  return std::ranges::any_of(other_names, [&](const auto& named) {
    const pb::Field* owner = table.find_child(table.find(named.first)->parent_id(), named.second);
    return owner != nullptr && (other_names.contains(owner->id()) ||
                                std::ranges::count(entry.fields(), owner->id()) > 0);
  });
}

}  // namespace tiltyard::core
