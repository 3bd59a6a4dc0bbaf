// UpdateConfig and UpdateBases, which change only the manifest's header.

#include "core/base/status.h"
#include "core/change/header_edits.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {

absl::Status apply_update_config(pb::Manifest& header, const pb::UpdateConfig& update) {
  edit_map(*header.mutable_config(), update.config_updates());
  edit_map(*header.mutable_table_metadata(), update.table_metadata_updates());
  edit_map(*header.mutable_schema_metadata(), update.schema_metadata_updates());
  const absl::Status status = edit_field_metadata(header, update);
  // The edit passed validation against its read version, so a failure now is a conflict with a
  // later commit.
  return status.ok() ? status : incompatible("%s", status.message());
}

absl::Status apply_update_bases(pb::Manifest& header, pb::UpdateBases& update) {
  const absl::Status status = add_numbered_bases(header, update);
  // The edit passed validation against its read version, so a failure now is a conflict with a
  // later commit.
  return status.ok() ? status : incompatible("%s", status.message());
}

}  // namespace tiltyard::core
