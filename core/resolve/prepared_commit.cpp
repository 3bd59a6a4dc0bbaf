#include "core/resolve/prepared_commit.h"

namespace tiltyard::core {

bool folds(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  // A record names each MemWAL shard once, so each generation is published with its own rows.
  return transaction.has_append() || transaction.has_deletion() ||
         (transaction.has_update() && !change.in_place() &&
          transaction.update().compacted_sstables().empty());
}

}  // namespace tiltyard::core
