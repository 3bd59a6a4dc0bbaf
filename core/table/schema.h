// A schema's flat list of fields, seen as the tree that it stands for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "tiltyard/schema.pb.h"

namespace tiltyard::core {

using Fields = google::protobuf::RepeatedPtrField<pb::Field>;
using FieldIds = std::vector<std::int32_t>;

/// The parent of a top-level column.
inline constexpr std::int32_t kNoParent = -1;
/// In a data file's fields, a column that another file has superseded.
inline constexpr std::int32_t kTombstone = -2;

// What a field's metadata says of how it is stored.
inline constexpr const char* kPackedKey = "lance-encoding:packed";
inline constexpr const char* kBlobKey = "lance-encoding:blob";
inline constexpr const char* kExtensionKey = "ARROW:extension:name";
inline constexpr const char* kBlobExtension = "lance.blob.v2";

/// Refuses a schema that is empty, repeats an id or a sibling's name, lists a child ahead of its
/// parent, or nests deeper than kMaxSchemaDepth.
absl::Status check_schema(const Fields& fields);

bool is_blob(const pb::Field& field);
/// A blob as format 2.2 has it, whose bytes may lie in other files beside the data file.
bool is_blob_struct(const pb::Field& field);
/// Marked as packed by another word for "true", such as "1". Lance 13 reads such a struct rightly
/// only in format 2.0.
bool is_loosely_packed(const pb::Field& field);
/// A blob or a packed struct: one column holds it with all its descendants.
bool fills_one_column(const pb::Field& field);

/// An index of `fields`, which must outlive it unchanged. Safe on any list: a repeated id is
/// ignored, and a field whose parent is not ahead of it counts as top-level.
class FieldTree {
 public:
  explicit FieldTree(const Fields& fields);

  bool contains(std::int32_t id) const { return nodes_.contains(id); }
  /// Null if there is no such field.
  const pb::Field* find(std::int32_t id) const;
  /// The child of that name, or null. `kNoParent` finds a top-level column.
  const pb::Field* find_child(std::int32_t parent, std::string_view name) const;
  /// -1 for an empty schema.
  std::int32_t max_id() const { return max_id_; }

  // An unknown id has no relatives.

  /// In schema order. `kNoParent` gives the top-level columns.
  const FieldIds& children(std::int32_t id) const;
  /// Without the field itself, each parent ahead of its children.
  FieldIds descendants(std::int32_t id) const;
  /// Without the field itself, nearest first.
  FieldIds ancestors(std::int32_t id) const;
  /// Whether one column of a data file holds all of the field: a leaf, a blob or a packed struct.
  bool is_column(std::int32_t id) const;
  /// For messages: "address.city", or "#7" for an unknown id.
  std::string path(std::int32_t id) const;

 private:
  struct Node {
    const pb::Field* field;
    std::int32_t parent;
    FieldIds children;
  };

  absl::flat_hash_map<std::int32_t, Node> nodes_;
  FieldIds columns_;
  std::int32_t max_id_ = -1;
};

/// A field that may read as null under `before` but not under `after`, if there is one.
std::optional<std::int32_t> tightened_field(const FieldTree& before, const FieldTree& after);

/// An id of `schema` that is new to `known` but not above `highest_in_use`, if there is one.
std::optional<std::int32_t> reused_field_id(const Fields& schema, const FieldTree& known,
                                            std::int32_t highest_in_use);

}  // namespace tiltyard::core
