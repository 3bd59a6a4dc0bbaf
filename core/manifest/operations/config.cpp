// UpdateConfig: the table's config, and the metadata of the table, its schema and its fields.
#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <absl/strings/numbers.h>

#include "core/base/status.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {
namespace {

using TextMap = google::protobuf::Map<std::string, std::string>;

constexpr std::string_view kReservedTableMetadataKey = "tiltyard.log";

/// A key that Lance declares through field metadata, and mirrors in members of the field.
struct DeclaredKey {
  const char* name;
  /// "true" here, or a number under this and ":position", puts the field in the key.
  const char* metadata_key;
  bool (*has)(const pb::Field& field);
  void (*set)(pb::Field& field, std::uint32_t position);
};

constexpr std::array kDeclaredKeys = {
    DeclaredKey{"primary key", "lance-schema:unenforced-primary-key",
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

/// Follows `update`, which `field`'s metadata has been through. A key is declared once.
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

}  // namespace

absl::Status validate_update_config(const pb::UpdateConfig& update, const TableState& read) {
  if (!update.upsert_values().empty() || !update.delete_keys().empty() ||
      !update.schema_metadata().empty() || !update.field_metadata().empty()) {
    return invalid("the UpdateConfig mixes its older fields with the newer ones");
  }
  if (mentions_key(update.table_metadata_updates(), kReservedTableMetadataKey)) {
    return invalid("the table metadata key \"%s\" belongs to tiltyard",
                   std::string(kReservedTableMetadataKey));
  }
  pb::Manifest header = read.header;
  return edit_field_metadata(header, update);
}

absl::Status apply_update_config(pb::Manifest& header, const pb::UpdateConfig& update) {
  edit_map(*header.mutable_config(), update.config_updates());
  edit_map(*header.mutable_table_metadata(), update.table_metadata_updates());
  edit_map(*header.mutable_schema_metadata(), update.schema_metadata_updates());
  const absl::Status status = edit_field_metadata(header, update);
  // It fitted the version that it read, so another commit is the cause.
  return status.ok() ? status : incompatible("%s", status.message());
}

}  // namespace tiltyard::core
