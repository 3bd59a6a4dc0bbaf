// Overwrite, Restore, UpdateConfig and UpdateBases.
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/change/header_edits.h"
#include "core/change/validate/operations.h"
#include "core/table/schema.h"
#include "core/table/upkeep_settings.h"

namespace tiltyard::core {
namespace {

constexpr std::string_view kReservedTableMetadataKey = "tiltyard.log";

}  // namespace

absl::Status validate_overwrite(const pb::Overwrite& overwrite, const TableState& read) {
  RETURN_IF_ERROR(check_schema(overwrite.schema()));
  for (const auto& [key, value] : overwrite.config_upsert_values())
    RETURN_IF_ERROR(UpkeepSettings().set(key, value));
  pb::Manifest header = read.header;
  return overwrite_header(header, overwrite, {});
}

absl::Status validate_restore(const pb::Restore& restore) {
  return restore.version() == 0 ? invalid("there is no version 0 to restore") : absl::OkStatus();
}

absl::Status validate_update_config(const pb::UpdateConfig& update, const TableState& read) {
  if (!update.upsert_values().empty() || !update.delete_keys().empty() ||
      !update.schema_metadata().empty() || !update.field_metadata().empty()) {
    return invalid("the UpdateConfig mixes its older fields with the newer ones");
  }
  if (mentions_key(update.table_metadata_updates(), kReservedTableMetadataKey)) {
    return invalid("the table metadata key \"%s\" belongs to tiltyard",
                   std::string(kReservedTableMetadataKey));
  }
  for (const pb::UpdateMap::Entry& entry : update.config_updates().update_entries()) {
    if (entry.has_value()) RETURN_IF_ERROR(UpkeepSettings().set(entry.key(), entry.value()));
  }
  pb::Manifest header = read.header;
  return edit_field_metadata(header, update);
}

absl::Status validate_update_bases(const pb::UpdateBases& update, const TableState& read) {
  pb::Manifest header = read.header;
  pb::UpdateBases copy = update;
  return add_numbered_bases(header, copy);
}

}  // namespace tiltyard::core
