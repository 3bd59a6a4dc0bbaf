#include "core/change/change.h"

namespace tiltyard::core {

Bitmap Change::touched() const {
  Bitmap ids = emptied();
  for (const auto& [id, offsets] : rows) ids.add(id);
  for (const auto& fragment : transaction.update().updated_fragments()) ids.add(fragment.id());
  for (const auto& group : transaction.rewrite().groups()) {
    for (const auto& fragment : group.old_fragments()) ids.add(fragment.id());
  }
  for (const auto& group : transaction.data_replacement().replacements()) {
    ids.add(group.fragment_id());
  }
  for (const auto& group : transaction.data_overlay().groups()) ids.add(group.fragment_id());
  return ids;
}

Bitmap Change::emptied() const {
  Bitmap ids;
  for (const std::uint64_t id : transaction.deletion().deleted_fragment_ids()) ids.add(id);
  for (const std::uint64_t id : transaction.update().removed_fragment_ids()) ids.add(id);
  return ids;
}

bool Change::in_place() const {
  const pb::Update& update = transaction.update();
  return update.update_mode() == pb::Update::REWRITE_COLUMNS || !update.fields_modified().empty();
}

const google::protobuf::RepeatedPtrField<pb::DataFragment>& post_images(
    const pb::Transaction& transaction) {
  return transaction.has_deletion() ? transaction.deletion().updated_fragments()
                                    : transaction.update().updated_fragments();
}

void clear_post_images(pb::Transaction& transaction) {
  if (transaction.has_deletion()) transaction.mutable_deletion()->clear_updated_fragments();
  if (transaction.has_update()) transaction.mutable_update()->clear_updated_fragments();
}

}  // namespace tiltyard::core
