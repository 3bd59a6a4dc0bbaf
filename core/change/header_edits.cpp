#include "core/change/header_edits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>

#include <absl/strings/numbers.h>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/table/primary_key.h"

namespace tiltyard::core {
namespace {

/// A key that Lance declares through field metadata, and mirrors in members of the field.
struct DeclaredKey {
  const char* name;
  /// A field is part of the key if its metadata has "true" under this name, or a number under this
  /// name followed by ":position".
  const char* metadata_key;
  bool (*has)(const pb::Field& field);
  void (*set)(pb::Field& field, std::uint32_t position);
};

constexpr std::array kDeclaredKeys = {
    DeclaredKey{"primary key", kPrimaryKeyMark,
                [](const pb::Field& field) {
                  return field.unenforced_primary_key() ||
                         field.unenforced_primary_key_position() > 0;
                },
                [](pb::Field& field, std::uint32_t position) {
                  field.set_unenforced_primary_key(true);
                  field.set_unenforced_primary_key_position(position);
                }},
    DeclaredKey{"clustering key", "lance-schema:unenforced-clustering-key",
                [](const pb::Field& field) {
                  return field.unenforced_clustering_key() ||
                         field.unenforced_clustering_key_position() > 0;
                },
                [](pb::Field& field, std::uint32_t position) {
                  field.set_unenforced_clustering_key_position(position);
                }},
};

/// Marks `field` as part of the key if `update`, which has already been applied to its metadata,
/// declares it so. A table's key cannot change once it has been declared.
absl::Status follow_declaration(const DeclaredKey& key, bool declared_before, pb::Field& field,
                                const pb::UpdateMap& update) {
  const std::string position_key = std::string(key.metadata_key) + ":position";
  const bool written = mentions_key(update, key.metadata_key) || mentions_key(update, position_key);
  if (declared_before && (written || (update.replace() && key.has(field)))) {
    return invalid("field \"%s\": the %s cannot change once it is set", field.name(), key.name);
  }
  if (!written) return absl::OkStatus();
  const TextMap& metadata = field.metadata();
  std::uint32_t position = 0;
  bool member = false;
  if (const auto text = metadata.find(position_key); text != metadata.end()) {
    member = absl::SimpleAtoi(text->second, &position);
  } else if (const auto flag = metadata.find(key.metadata_key); flag != metadata.end()) {
    member = absl::SimpleAtob(flag->second, &member) && member;
  }
  if (member) key.set(field, position);
  if (key.has(field)) return absl::OkStatus();
  return invalid("field \"%s\": its metadata declares no valid %s", field.name(), key.name);
}

/// The file version for an Overwrite that names none: that of its first data file. If it has no
/// file, the table keeps its own, and a new table takes 2.0, which every Lance release reads.
std::string natural_file_version(const pb::Overwrite& overwrite, const pb::Manifest& header) {
  if (!overwrite.fragments().empty() && !overwrite.fragments(0).files().empty()) {
    return file_version_of(overwrite.fragments(0).files(0));
  }
  return header.has_data_format() ? header.data_format().version() : "2.0";
}

}  // namespace

absl::Status add_base(pb::Manifest& header, const pb::BasePath& base) {
  const std::string& path = base.path();
  const bool absolute = path.starts_with('/') || path.find("://") != std::string::npos;
  if (!absolute || path.find('\0') != std::string::npos) {
    return invalid("base \"%s\" is neither an absolute path nor a URI", path);
  }
  for (const pb::BasePath& other : header.base_paths()) {
    if (other.id() == base.id() || other.path() == path ||
        (base.has_name() && other.has_name() && other.name() == base.name())) {
      return invalid("base \"%s\" has the id, name or path of base %d", path, other.id());
    }
  }
  *header.add_base_paths() = base;
  return absl::OkStatus();
}

absl::Status add_numbered_bases(pb::Manifest& header, pb::UpdateBases& update) {
  for (pb::BasePath& base : *update.mutable_new_bases()) {
    if (base.id() == 0) {
      std::uint32_t highest = 0;
      for (const auto& other : header.base_paths()) highest = std::max(highest, other.id());
      if (highest == std::numeric_limits<std::uint32_t>::max())
        return invalid("no base id is left");
      base.set_id(highest + 1);
    }
    RETURN_IF_ERROR(add_base(header, base));
  }
  return absl::OkStatus();
}

void edit_map(TextMap& map, const pb::UpdateMap& update) {
  if (update.replace()) map.clear();
  for (const auto& entry : update.update_entries()) {
    if (entry.has_value()) {
      map[entry.key()] = entry.value();
    } else {
      map.erase(entry.key());
    }
  }
}

bool mentions_key(const pb::UpdateMap& update, std::string_view key) {
  return std::ranges::any_of(update.update_entries(),
                             [key](const auto& entry) { return entry.key() == key; });
}

absl::Status edit_field_metadata(pb::Manifest& header, const pb::UpdateConfig& update) {
  if (update.field_metadata_updates().empty()) return absl::OkStatus();
  const auto before = header.fields();
  const auto& edits = update.field_metadata_updates();
  for (const auto& [id, edit] : std::map<std::int32_t, pb::UpdateMap>(edits.begin(), edits.end())) {
    const auto field = std::ranges::find(*header.mutable_fields(), id, &pb::Field::id);
    if (field == header.mutable_fields()->end()) {
      return invalid("field_metadata_updates: the schema has no field %d", id);
    }
    edit_map(*field->mutable_metadata(), edit);
    for (const DeclaredKey& key : kDeclaredKeys) {
      RETURN_IF_ERROR(follow_declaration(key, std::ranges::any_of(before, key.has), *field, edit));
    }
  }
  return absl::OkStatus();
}

absl::Status overwrite_header(pb::Manifest& header, const pb::Overwrite& overwrite,
                              std::string file_version) {
  if (file_version.empty()) file_version = natural_file_version(overwrite, header);
  header.mutable_data_format()->set_file_format("lance");
  header.mutable_data_format()->set_version(file_version);
  *header.mutable_fields() = overwrite.schema();
  *header.mutable_schema_metadata() = overwrite.schema_metadata();
  for (const auto& [key, value] : overwrite.config_upsert_values()) {
    (*header.mutable_config())[key] = value;
  }
  if (header.version() != 0 && !overwrite.initial_bases().empty()) {
    return invalid("initial_bases is for creating a table; use UpdateBases");
  }
  for (const auto& base : overwrite.initial_bases()) RETURN_IF_ERROR(add_base(header, base));
  RETURN_IF_ERROR(
      FragmentChecker(header, header.fields()).check_fresh_fragments(overwrite.fragments()));
  return check_file_version(file_version);
}

}  // namespace tiltyard::core
