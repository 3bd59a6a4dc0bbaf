#include "core/table/schema.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/match.h>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

bool metadata_says(const pb::Field& field, const char* key, const char* value) {
  const auto entry = field.metadata().find(key);
  return entry != field.metadata().end() && absl::EqualsIgnoreCase(entry->second, value);
}

bool packed_mark_is(const pb::Field& field, const char* word) {
  return metadata_says(field, "packed", word) || metadata_says(field, kPackedKey, word);
}

}  // namespace

absl::Status check_schema(const Fields& fields) {
  if (fields.empty()) return invalid("the schema has no fields");
  std::map<std::int32_t, std::size_t> depths = {{kNoParent, 0}};
  std::set<std::pair<std::int32_t, std::string_view>> names;
  for (const pb::Field& field : fields) {
    const std::string& name = field.name();
    if (field.id() < 0) return invalid("field \"%s\" has the negative id %d", name, field.id());
    if (field.logical_type().empty()) return invalid("field \"%s\" has no logical_type", name);
    const auto parent = depths.find(field.parent_id());
    if (parent == depths.end()) {
      return invalid(
          "field \"%s\" has parent_id %d, which is no earlier field; a top-level column has -1",
          name, field.parent_id());
    }
    if (parent->second == kMaxSchemaDepth) {
      return invalid("field \"%s\" is nested more than %d deep", name, kMaxSchemaDepth);
    }
    if (!depths.emplace(field.id(), parent->second + 1).second) {
      return invalid("field \"%s\" repeats the id %d", name, field.id());
    }
    if (!names.emplace(field.parent_id(), name).second) {
      return invalid("two sibling fields are named \"%s\"", name);
    }
  }
  const FieldTree tree(fields);
  for (const pb::Field& field : fields) {
    const std::string& type = field.logical_type();
    const bool is_list =
        type.starts_with("list") || type.starts_with("large_list") || type == "map";
    if (is_list && tree.children(field.id()).size() != 1) {
      return invalid("field \"%s\", of type %s, needs exactly one child", field.name(), type);
    }
  }
  return absl::OkStatus();
}

bool is_blob(const pb::Field& field) {
  return field.metadata().contains(kBlobKey) || metadata_says(field, kExtensionKey, kBlobExtension);
}

bool is_blob_struct(const pb::Field& field) {
  return field.logical_type() == "struct" && is_blob(field);
}

bool is_loosely_packed(const pb::Field& field) {
  if (field.metadata().empty() || field.logical_type() != "struct") return false;
  return std::ranges::any_of(std::array{"1", "on", "y", "yes"},
                             [&field](const char* word) { return packed_mark_is(field, word); });
}

bool fills_one_column(const pb::Field& field) {
  if (field.metadata().empty()) return false;
  return packed_mark_is(field, "true") || is_loosely_packed(field) || is_blob(field);
}

FieldTree::FieldTree(const Fields& fields) {
  nodes_.reserve(fields.size());
  for (const pb::Field& field : fields) {
    if (field.id() < 0 || contains(field.id())) continue;
    const auto parent = nodes_.find(field.parent_id());
    const bool nested = parent != nodes_.end();
    (nested ? parent->second.children : columns_).push_back(field.id());
    nodes_.emplace(field.id(),
                   Node{.field = &field, .parent = nested ? field.parent_id() : kNoParent});
    max_id_ = std::max(max_id_, field.id());
  }
}

const pb::Field* FieldTree::find(std::int32_t id) const {
  const auto node = nodes_.find(id);
  return node == nodes_.end() ? nullptr : node->second.field;
}

const pb::Field* FieldTree::find_child(std::int32_t parent, std::string_view name) const {
  for (const std::int32_t id : children(parent)) {
    if (const pb::Field* child = find(id); child->name() == name) return child;
  }
  return nullptr;
}

const FieldIds& FieldTree::children(std::int32_t id) const {
  static const FieldIds none;
  if (id == kNoParent) return columns_;
  const auto node = nodes_.find(id);
  return node == nodes_.end() ? none : node->second.children;
}

FieldIds FieldTree::descendants(std::int32_t id) const {
  FieldIds found = children(id);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const FieldIds& next = children(found[i]);
    found.insert(found.end(), next.begin(), next.end());
  }
  return found;
}

FieldIds FieldTree::ancestors(std::int32_t id) const {
  FieldIds found;
  for (auto node = nodes_.find(id); node != nodes_.end() && node->second.parent != kNoParent;
       node = nodes_.find(node->second.parent)) {
    found.push_back(node->second.parent);
  }
  return found;
}

bool FieldTree::is_column(std::int32_t id) const {
  const pb::Field* field = find(id);
  return field != nullptr && (children(id).empty() || fills_one_column(*field));
}

std::string FieldTree::path(std::int32_t id) const {
  if (!contains(id)) return "#" + std::to_string(id);
  std::string path = find(id)->name();
  for (const std::int32_t ancestor : ancestors(id)) path.insert(0, find(ancestor)->name() + '.');
  return path;
}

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

std::optional<std::int32_t> reused_field_id(const Fields& schema, const FieldTree& known,
                                            std::int32_t highest_in_use) {
  for (const pb::Field& field : schema) {
    if (!known.contains(field.id()) && field.id() <= highest_in_use) return field.id();
  }
  return std::nullopt;
}

}  // namespace tiltyard::core
