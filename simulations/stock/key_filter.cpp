#include "simulations/stock/key_filter.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/base/bytes.h"

namespace tiltyard::sim {
namespace {

// Parquet's split-block filter: a key sets one bit in each of the eight words of one block.
constexpr std::size_t kBloomBlocks = 1024;
constexpr std::size_t kBloomBlockBytes = 32;
constexpr std::array<std::uint32_t, 8> kBloomSalts{0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
                                                   0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31};

}  // namespace

pb::KeyExistenceFilter bloom_filter_of(int field, std::int64_t key) {
  std::string bytes;
  core::append_integer(bytes, key);
  const std::uint64_t hash = core::hash64(bytes);
  std::string bitmap((((hash >> 32) * kBloomBlocks) >> 32) * kBloomBlockBytes, '\0');
  for (const std::uint32_t salt : kBloomSalts)
    core::append_integer(bitmap,
                         std::uint32_t{1} << ((static_cast<std::uint32_t>(hash) * salt) >> 27));
  bitmap.resize(kBloomBlocks * kBloomBlockBytes);
  pb::KeyExistenceFilter filter;
  filter.add_field_ids(field);
  pb::BloomFilter& bloom = *filter.mutable_bloom();
  bloom.set_num_bits(8 * bitmap.size());
  bloom.set_number_of_items(8192);
  bloom.set_probability(0.00057);
  bloom.set_bitmap(std::move(bitmap));
  return filter;
}

pb::KeyExistenceFilter exact_filter_of(int field, std::int64_t key) {
  pb::KeyExistenceFilter filter;
  filter.add_field_ids(field);
  filter.mutable_exact()->add_key_hashes(key);
  return filter;
}

bool may_have_inserted_my_keys(const pb::KeyExistenceFilter& mine, const pb::Transaction& theirs) {
  if (!theirs.has_update()) return theirs.has_append();
  const pb::KeyExistenceFilter& other = theirs.update().inserted_rows();
  const auto share_no_bit = [](char a, char b) { return (a & b) == 0; };
  return !std::ranges::equal(mine.field_ids(), other.field_ids()) ||
         !std::ranges::equal(mine.bloom().bitmap(), other.bloom().bitmap(), share_no_bit);
}

}  // namespace tiltyard::sim
