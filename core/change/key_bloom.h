// The split-block Bloom filter in which Lance records inserted keys. It is Parquet's: a key's hash
// picks one block of eight 32-bit words, and sets one bit in each.
#pragma once

#include <cstdint>

#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// An empty filter with the parameters that Lance uses, and demands of other writers.
pb::BloomFilter empty_key_bloom();

/// Whether it is made of whole blocks, as many as it says. The functions below require that.
bool is_well_formed(const pb::BloomFilter& bloom);
bool same_parameters(const pb::BloomFilter& a, const pb::BloomFilter& b);

void add_hash(pb::BloomFilter& bloom, std::uint64_t hash);
bool may_hold_hash(const pb::BloomFilter& bloom, std::uint64_t hash);

// These two require the same parameters.

void add_all(pb::BloomFilter& bloom, const pb::BloomFilter& other);
/// False only if the filters certainly share no key. A shared key sets a common bit in all eight
/// words of one block, so that is what this tests. Lance tests only for a common bit anywhere,
/// which two disjoint sets of a hundred keys usually have.
bool may_share_hash(const pb::BloomFilter& a, const pb::BloomFilter& b);

}  // namespace tiltyard::core
