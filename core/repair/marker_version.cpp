#include "core/repair/marker_version.h"

#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/log/marker.h"
#include "core/manifest/apply.h"
#include "core/table/manifest_file.h"

namespace tiltyard::core {

absl::StatusOr<MarkerVersion> encode_marker_version(const StatePtr& head, const pb::LogMarker& tip,
                                                    const std::string& uuid,
                                                    std::chrono::nanoseconds timestamp) {
  RETURN_IF_ERROR(check_writable(head->header));
  pb::Transaction transaction;
  transaction.set_read_version(head->header.version());
  transaction.set_uuid(uuid);
  pb::UpdateMap::Entry& update =
      *transaction.mutable_update_config()->mutable_table_metadata_updates()->add_update_entries();
  update.set_key(kMarkerKey);

  Draft draft(head, uuid);
  draft.header.mutable_table_metadata()->erase(kMarkerKey);
  if (tip.version() != 0) {
    set_marker(draft.header, tip);
    update.set_value(draft.header.table_metadata().at(kMarkerKey));
  }
  const std::string name = absl::StrFormat("%d-%s.txn", transaction.read_version(), uuid);
  ASSIGN_OR_RETURN(const TableState state, finish(draft, {timestamp, name}));
  RETURN_IF_ERROR(marker_of(state.header).status());
  const std::string record = encode(transaction);
  return MarkerVersion{{transaction_path(name), record}, encode_manifest_file(state, record, "")};
}

}  // namespace tiltyard::core
