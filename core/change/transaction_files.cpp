#include "core/change/transaction_files.h"

#include <utility>

namespace tiltyard::core {

std::vector<const pb::DataFragment*> new_fragments(const pb::Transaction& transaction) {
  std::vector<const pb::DataFragment*> found;
  const auto take = [&found](const auto& fragments) {
    for (const pb::DataFragment& fragment : fragments) found.push_back(&fragment);
  };
  // Protobuf returns an empty message for each operation that is not set, so all can be visited.
  take(transaction.append().fragments());
  take(transaction.update().new_fragments());
  take(transaction.overwrite().fragments());
  take(transaction.rewrite().new_fragments());
  for (const auto& group : transaction.rewrite().groups()) take(group.new_fragments());
  return found;
}

std::vector<pb::DataFragment*> new_fragments(pb::Transaction& transaction) {
  std::vector<pb::DataFragment*> found;
  for (const pb::DataFragment* fragment : new_fragments(std::as_const(transaction))) {
    found.push_back(const_cast<pb::DataFragment*>(fragment));
  }
  return found;
}

void for_each_data_file(const pb::DataFragment& fragment, const DataFileVisitor& visit) {
  for (const auto& file : fragment.files()) visit(file);
  for (const auto& overlay : fragment.overlays()) visit(overlay.data_file());
}

void for_each_data_file(const pb::Transaction& transaction, const DataFileVisitor& visit) {
  for (const auto* fragments :
       {&transaction.deletion().updated_fragments(), &transaction.update().updated_fragments(),
        &transaction.merge().fragments()}) {
    for (const auto& fragment : *fragments) for_each_data_file(fragment, visit);
  }
  for (const auto* fragment : new_fragments(transaction)) for_each_data_file(*fragment, visit);
  for (const auto& group : transaction.data_replacement().replacements()) visit(group.new_file());
  for (const auto& group : transaction.data_overlay().groups()) {
    for (const auto& overlay : group.overlays()) visit(overlay.data_file());
  }
}

}  // namespace tiltyard::core
