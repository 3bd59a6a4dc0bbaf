// The filter of inserted keys that Lance records with an upsert.
#pragma once

#include <cstdint>

#include "tiltyard/transaction.pb.h"

namespace tiltyard::sim {

/// Each holds one key of one integer field. Only its writer knows how an exact filter is hashed.
pb::KeyExistenceFilter bloom_filter_of(int field, std::int64_t key);
pb::KeyExistenceFilter exact_filter_of(int field, std::int64_t key);

/// Whether Lance retries an upsert that has the Bloom filter `mine`, having missed `theirs`.
bool may_have_inserted_my_keys(const pb::KeyExistenceFilter& mine, const pb::Transaction& theirs);

}  // namespace tiltyard::sim
