// Merge and Project. A field id must name one column for life, or old values would show in another.
#include <algorithm>
#include <cstdint>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/change/validate/operations.h"
#include "core/table/schema.h"

namespace tiltyard::core {
namespace {

absl::Status check_evolution(const FieldTree& before, const Fields& schema,
                             bool preserves_nullability) {
  RETURN_IF_ERROR(check_schema(schema));
  for (const pb::Field& field : schema) {
    const pb::Field* old_field = before.find(field.id());
    if (old_field == nullptr) continue;
    // Another writer's files may hold the old type under this id.
    if (field.logical_type() != old_field->logical_type() ||
        field.parent_id() != old_field->parent_id()) {
      return invalid("field %d is %s, of type %s; another type or place needs a new id", field.id(),
                     before.path(field.id()), old_field->logical_type());
    }
  }
  const FieldTree after(schema);
  for (const pb::Field& field : schema) {
    // Within one column, children are told apart by position. If the list changed, one child would
    // show another's values.
    const pb::Field* old_field = before.find(field.id());
    if (old_field != nullptr && fills_one_column(*old_field) &&
        before.descendants(field.id()) != after.descendants(field.id())) {
      return invalid("%s is stored as one column, so its children cannot change",
                     before.path(field.id()));
    }
  }
  if (const auto id = tightened_field(before, after); id && preserves_nullability) {
    return invalid("preserves_nullability is set, but %s is newly required", after.path(*id));
  }
  return absl::OkStatus();
}

/// The field of `before` that has the same path as field `id` of `after`, or null.
const pb::Field* field_at_same_path(const FieldTree& before, const FieldTree& after,
                                    std::int32_t id) {
  const pb::Field& field = *after.find(id);
  if (field.parent_id() == kNoParent) return before.find_child(kNoParent, field.name());
  const pb::Field* parent = field_at_same_path(before, after, field.parent_id());
  return parent == nullptr ? nullptr : before.find_child(parent->id(), field.name());
}

bool stores_field(const pb::DataFragment& fragment, std::int32_t id) {
  return std::ranges::any_of(fragment.files(), [id](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), id) > 0;
  });
}

/// Refuses a cast that skips a fragment. A cast gives a column a new id, so the column would read
/// as null in any fragment that was not rewritten.
absl::Status check_casts_are_complete(const pb::Merge& merge, const FieldTree& before,
                                      const FieldTree& after, const TableState& read) {
  for (const pb::Field& field : merge.schema()) {
    if (before.contains(field.id()) || !after.is_column(field.id())) continue;
    const pb::Field* old_field = field_at_same_path(before, after, field.id());
    if (old_field == nullptr) continue;
    for (const pb::DataFragment& fragment : merge.fragments()) {
      if (stores_field(fragment, field.id())) continue;
      ASSIGN_OR_RETURN(const auto old_fragment, fragment_as_read(read, fragment));
      if (stores_field(old_fragment, old_field->id())) {
        return invalid("%s has the new id %d, which no file of fragment %d holds",
                       after.path(field.id()), field.id(), fragment.id());
      }
    }
  }
  return absl::OkStatus();
}

absl::Status check_merge_schema(const pb::Merge& merge, const FieldTree& before,
                                const TableState& read) {
  RETURN_IF_ERROR(check_evolution(before, merge.schema(), merge.preserves_nullability()));
  const std::int32_t highest = std::max(before.max_id(), read.fragments.totals().max_field_id);
  if (const auto id = reused_field_id(merge.schema(), before, highest)) {
    return invalid("new field id %d is not above %d, the highest in use", *id, highest);
  }
  // A writer that renumbered the schema from scratch also seems to rename fields, and its schema
  // would show one column's values as another's. So a Merge may not rename.
  for (const pb::Field& field : merge.schema()) {
    if (const auto* old_field = before.find(field.id());
        old_field != nullptr && old_field->name() != field.name()) {
      return invalid("field %d is %s, not \"%s\"; rename with a Project", field.id(),
                     before.path(field.id()), field.name());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status validate_merge(const pb::Merge& merge, const TableState& read) {
  const FieldTree before(read.header.fields());
  RETURN_IF_ERROR(check_merge_schema(merge, before, read));
  const FragmentChecker checker(read.header, merge.schema());
  const bool tightens = tightened_field(before, checker.schema()).has_value();
  Bitmap unlisted = read.fragments.ids();
  for (const pb::DataFragment& fragment : merge.fragments()) {
    if (!read.fragments.contains(fragment.id()) ||
        !unlisted.contains(static_cast<std::uint32_t>(fragment.id()))) {
      return invalid("the Merge adds or repeats fragment %d; add rows with an Append",
                     fragment.id());
    }
    unlisted.remove(static_cast<std::uint32_t>(fragment.id()));
    ASSIGN_OR_RETURN(const auto old_fragment, fragment_as_read(read, fragment));
    RETURN_IF_ERROR(checker.check_changed_files(old_fragment, fragment));
    if (tightens) RETURN_IF_ERROR(checker.check_existing_fragment(fragment));
  }
  if (!unlisted.empty()) return invalid("the Merge leaves out fragment %d", unlisted.min());
  return check_casts_are_complete(merge, before, checker.schema(), read);
}

absl::Status validate_project(const pb::Project& project, const TableState& read) {
  const FieldTree before(read.header.fields());
  for (const pb::Field& field : project.schema()) {
    if (!before.contains(field.id())) {
      return invalid("the schema has no field %d (\"%s\"); add columns with a Merge", field.id(),
                     field.name());
    }
  }
  return check_evolution(before, project.schema(), project.preserves_nullability());
}

}  // namespace tiltyard::core
