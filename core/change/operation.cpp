#include "core/change/operation.h"

#include <utility>
#include <variant>

namespace tiltyard::core {

Operation operation_of(const pb::Transaction& message) {
  if (message.has_append()) return message.append();
  if (message.has_deletion()) return message.deletion();
  if (message.has_overwrite()) return message.overwrite();
  if (message.has_create_index()) return message.create_index();
  if (message.has_rewrite()) return message.rewrite();
  if (message.has_merge()) return message.merge();
  if (message.has_restore()) return message.restore();
  if (message.has_reserve_fragments()) return message.reserve_fragments();
  if (message.has_update()) return message.update();
  if (message.has_project()) return message.project();
  if (message.has_update_config()) return message.update_config();
  if (message.has_data_replacement()) return message.data_replacement();
  if (message.has_update_mem_wal_state()) return message.update_mem_wal_state();
  if (message.has_clone()) return message.clone();
  if (message.has_update_bases()) return message.update_bases();
  if (message.has_data_overlay()) return message.data_overlay();
  return std::monostate{};
}

pb::Transaction message_of(Operation operation) {
  pb::Transaction message;
  const auto move_if_held = [&]<class Held>(Held* (pb::Transaction::*slot)()) {
    if (auto* held = std::get_if<Held>(&operation)) *(message.*slot)() = std::move(*held);
  };
  move_if_held(&pb::Transaction::mutable_append);
  move_if_held(&pb::Transaction::mutable_deletion);
  move_if_held(&pb::Transaction::mutable_overwrite);
  move_if_held(&pb::Transaction::mutable_create_index);
  move_if_held(&pb::Transaction::mutable_rewrite);
  move_if_held(&pb::Transaction::mutable_merge);
  move_if_held(&pb::Transaction::mutable_restore);
  move_if_held(&pb::Transaction::mutable_reserve_fragments);
  move_if_held(&pb::Transaction::mutable_update);
  move_if_held(&pb::Transaction::mutable_project);
  move_if_held(&pb::Transaction::mutable_update_config);
  move_if_held(&pb::Transaction::mutable_data_replacement);
  move_if_held(&pb::Transaction::mutable_update_mem_wal_state);
  move_if_held(&pb::Transaction::mutable_clone);
  move_if_held(&pb::Transaction::mutable_update_bases);
  move_if_held(&pb::Transaction::mutable_data_overlay);
  return message;
}

}  // namespace tiltyard::core
