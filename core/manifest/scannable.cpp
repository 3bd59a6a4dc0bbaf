#include "core/manifest/scannable.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/table/primary_key.h"

namespace tiltyard::core {
namespace {

absl::Status check_key_field(const pb::Field& field, const FieldTree& schema) {
  if (!schema.children(field.id()).empty()) return invalid("it has children");
  if (field.nullable()) return invalid("it is nullable");
  for (const std::int32_t id : schema.ancestors(field.id())) {
    const pb::Field& ancestor = *schema.find(id);
    if (ancestor.nullable()) return invalid("%s is nullable", schema.path(id));
    if (ancestor.logical_type() != "struct") return invalid("%s is no struct", schema.path(id));
  }
  return absl::OkStatus();
}

absl::flat_hash_set<std::int32_t> fields_with_columns(const pb::DataFile& file) {
  absl::flat_hash_set<std::int32_t> fields;
  for (int i = 0; i < std::min(file.fields_size(), file.column_indices_size()); ++i) {
    if (file.column_indices(i) >= 0) fields.insert(file.fields(i));
  }
  return fields;
}

/// Readers count off a file's columns by the shape of the schema. Format 2.0 has one for every
/// field down to the leaves, and later formats only for the leaves. In both, a blob or a packed
/// struct counts as a leaf.
absl::Status check_nested_columns(const pb::DataFile& file, const FieldTree& schema) {
  const auto fields = fields_with_columns(file);
  const auto has_column = [&fields](std::int32_t id) { return fields.contains(id); };
  const bool parents_have_columns = file_version_of(file) == "2.0";
  for (const std::int32_t id : file.fields()) {
    if (!schema.contains(id) || !has_column(id)) continue;
    if (!parents_have_columns && is_loosely_packed(*schema.find(id))) {
      return invalid("in this format %s must be marked as packed by the word \"true\"",
                     schema.path(id));
    }
    for (const std::int32_t ancestor : schema.ancestors(id)) {
      if (schema.is_column(ancestor)) {
        return invalid("it holds %s on its own, but the schema makes %s one column",
                       schema.path(id), schema.path(ancestor));
      }
      if (parents_have_columns && !has_column(ancestor)) {
        return invalid("it holds %s without %s", schema.path(id), schema.path(ancestor));
      }
    }
    if (!schema.is_column(id) &&
        (!parents_have_columns || std::ranges::none_of(schema.children(id), has_column))) {
      return invalid("it holds %s without any of its children", schema.path(id));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status check_primary_key(const FieldTree& schema) {
  for (const std::int32_t id : schema.descendants(kNoParent)) {
    const pb::Field& field = *schema.find(id);
    if (!is_declared_primary_key(field)) continue;
    RETURN_IF_ERROR(about("Lance cannot scan a table with the primary key " + schema.path(id),
                          check_key_field(field, schema)));
  }
  return absl::OkStatus();
}

absl::Status check_scannable(const pb::DataFragment& fragment, const FragmentChecker& checker) {
  if (fragment.files().empty()) {
    return invalid("Lance cannot scan fragment %d, which has no data file; delete its rows",
                   fragment.id());
  }
  for (const pb::DataFile& file : fragment.files()) {
    if (const absl::Status status = check_nested_columns(file, checker.schema()); !status.ok()) {
      return about("Lance cannot scan data file " + file.path(), status);
    }
  }
  return checker.check_existing_fragment(fragment);
}

}  // namespace tiltyard::core
