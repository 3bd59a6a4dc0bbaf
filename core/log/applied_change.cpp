#include "core/log/applied_change.h"

#include <utility>

#include "core/base/status.h"

namespace tiltyard::core {

pb::AppliedChange to_applied(const Change& change) {
  pb::AppliedChange applied;
  *applied.mutable_transaction() = change.transaction;
  for (const auto& [id, offsets] : change.rows) {
    pb::FragmentRows& rows = *applied.add_rows();
    rows.set_fragment_id(id);
    rows.set_offsets(offsets.serialize());
  }
  if (change.row_maps) {
    for (const RowMap& map : *change.row_maps) *applied.add_row_mappings() = map.to_proto();
  }
  if (change.keys && change.keys->hashes) *applied.mutable_inserted_keys() = *change.keys->hashes;
  if (change.reuse_entry) *applied.mutable_reuse_entry() = *change.reuse_entry;
  if (change.row_report) *applied.mutable_row_write() = *change.row_report;
  return applied;
}

absl::StatusOr<Change> from_applied(const pb::AppliedChange& applied) {
  Change change{.transaction = applied.transaction()};
  for (const auto& rows : applied.rows()) {
    ASSIGN_OR_RETURN(change.rows[rows.fragment_id()], Bitmap::parse(rows.offsets()));
  }
  if (!applied.row_mappings().empty()) {
    const auto& groups = change.transaction.rewrite().groups();
    if (groups.size() != applied.row_mappings_size()) return corrupt("a row mapping is missing");
    std::vector<RowMap> maps;
    for (int i = 0; i < groups.size(); ++i) {
      ASSIGN_OR_RETURN(RowMap map, RowMap::from_proto(groups[i], applied.row_mappings(i)));
      maps.push_back(std::move(map));
    }
    change.row_maps = std::make_shared<const std::vector<RowMap>>(std::move(maps));
  }
  if (applied.has_inserted_keys()) {
    change.keys = KeySet{.hashes = applied.inserted_keys()};
  } else if (change.transaction.update().has_inserted_rows()) {
    change.keys = KeySet{.filter = change.transaction.update().inserted_rows()};
  }
  if (applied.has_reuse_entry()) change.reuse_entry = applied.reuse_entry();
  if (applied.has_row_write()) change.row_report = applied.row_write();
  return change;
}

}  // namespace tiltyard::core
