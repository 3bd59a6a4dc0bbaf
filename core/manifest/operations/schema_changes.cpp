// Merge and Project. A field id names one column for life: its values never show in another.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/manifest/operations/fragment_checks.h"
#include "core/manifest/operations/fragment_edits.h"
#include "core/manifest/operations/lineage.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {
namespace {

/// A field that reads as null under `before` and may not under `after`, if there is one.
std::optional<std::int32_t> tightened_field(const FieldTree& before, const FieldTree& after) {
  for (const std::int32_t id : after.descendants(kNoParent)) {
    const pb::Field& field = *after.find(id);
    if (field.nullable()) continue;
    const pb::Field* old_field = before.find(id);
    // Below a new field, nothing is read where that field is null.
    const bool reachable = field.parent_id() == kNoParent || before.contains(field.parent_id());
    if (old_field != nullptr ? old_field->nullable() : reachable) return id;
  }
  return std::nullopt;
}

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
    // Its children are told apart by position, so one would show another's values.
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

/// An id of `schema` that is new to `known` but not above all that the table has in use.
std::optional<std::int32_t> reused_field_id(const Fields& schema, const FieldTree& known,
                                            std::int32_t highest_in_use) {
  for (const pb::Field& field : schema) {
    if (!known.contains(field.id()) && field.id() <= highest_in_use) return field.id();
  }
  return std::nullopt;
}

/// The field of `before` that has the same path as field `id` of `after`, or null.
const pb::Field* namesake(const FieldTree& before, const FieldTree& after, std::int32_t id) {
  const pb::Field& field = *after.find(id);
  if (field.parent_id() == kNoParent) return before.find_child(kNoParent, field.name());
  const pb::Field* parent = namesake(before, after, field.parent_id());
  return parent == nullptr ? nullptr : before.find_child(parent->id(), field.name());
}

bool stores_field(const pb::DataFragment& fragment, std::int32_t id) {
  return std::ranges::any_of(fragment.files(), [id](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), id) > 0;
  });
}

/// A cast gives a column a new id, and would read as null wherever it was not rewritten.
absl::Status check_casts_are_complete(const pb::Merge& merge, const FieldTree& before,
                                      const FieldTree& after, const TableState& read) {
  for (const pb::Field& field : merge.schema()) {
    if (before.contains(field.id()) || !after.is_column(field.id())) continue;
    const pb::Field* old_field = namesake(before, after, field.id());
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
  // A schema that was numbered afresh looks like this, and would show one column as another.
  for (const pb::Field& field : merge.schema()) {
    if (const auto* old_field = before.find(field.id());
        old_field != nullptr && old_field->name() != field.name()) {
      return invalid("field %d is %s, not \"%s\"; rename with a Project", field.id(),
                     before.path(field.id()), field.name());
    }
  }
  return absl::OkStatus();
}

/// Lance cannot scan such a fragment.
absl::Status check_has_a_file(const pb::DataFragment& fragment) {
  if (!fragment.files().empty()) return absl::OkStatus();
  return invalid("fragment %d would be left without a data file; delete its rows first",
                 fragment.id());
}

absl::Status check_required_in(const FragmentChecker& checker, const pb::DataFragment& fragment) {
  return about(absl::StrFormat("fragment %d", fragment.id()),
               checker.check_required_columns(fragment));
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
    if (tightens) RETURN_IF_ERROR(check_required_in(checker, fragment));
  }
  if (!unlisted.empty()) return invalid("the Merge leaves out fragment %d", unlisted.min());
  return check_casts_are_complete(merge, before, checker.schema(), read);
}

absl::Status apply_merge(Draft& draft, pb::Merge& merge, const ApplyContext& context) {
  const FragmentTotals totals = draft.fragments().totals();
  if (totals.fragments != static_cast<std::uint64_t>(merge.fragments_size())) {
    return stale("the table has %d fragments now, and the Merge lists %d", totals.fragments,
                 merge.fragments_size());
  }
  const FieldTree known(context.read_state != nullptr ? context.read_state->header.fields()
                                                      : draft.header.fields());
  const auto highest = std::max(FieldTree(draft.header.fields()).max_id(), totals.max_field_id);
  if (const auto id = reused_field_id(merge.schema(), known, highest)) {
    return stale("field id %d has come into use since the Merge was staged", *id);
  }
  const FieldTree schema(merge.schema());
  for (pb::DataFragment& staged : *merge.mutable_fragments()) {
    ASSIGN_OR_RETURN(pb::DataFragment fragment, current_fragment(draft, staged.id()));
    if (take_files(fragment, staged, schema)) {
      RETURN_IF_ERROR(stamp_updated(draft, fragment, nullptr));
    }
    RETURN_IF_ERROR(check_has_a_file(fragment));
    staged = fragment;
    draft.put(std::move(fragment));
  }
  *draft.header.mutable_fields() = merge.schema();
  // Some writers leave the metadata out of the message. UpdateConfig is the way to clear it.
  if (!merge.schema_metadata().empty()) {
    *draft.header.mutable_schema_metadata() = merge.schema_metadata();
  }
  return absl::OkStatus();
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

absl::Status apply_project(Draft& draft, const pb::Project& project) {
  const FragmentChecker checker(draft.header, project.schema());
  const bool tightens =
      tightened_field(FieldTree(draft.header.fields()), checker.schema()).has_value();
  absl::Status status;
  draft.fragments().for_each([&](pb::DataFragment fragment) {
    if (tightens) status.Update(check_required_in(checker, fragment));
    if (!drop_unused_files(fragment, checker.schema())) return;
    status.Update(check_has_a_file(fragment));
    draft.put(std::move(fragment));
  });
  *draft.header.mutable_fields() = project.schema();
  return status;
}

}  // namespace tiltyard::core
