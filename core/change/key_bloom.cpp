#include "core/change/key_bloom.h"

#include <array>
#include <cstring>
#include <string>

#include "core/base/bytes.h"

namespace tiltyard::core {
namespace {

using KeyBlock = std::array<std::uint32_t, 8>;

constexpr KeyBlock kKeySalts{0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
                             0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31};
constexpr std::uint32_t kLanceBloomBytes = 32768;
constexpr std::uint64_t kLanceBloomItems = 8192;
constexpr double kLanceBloomProbability = 0.00057;

std::size_t key_block_position(const pb::BloomFilter& bloom, std::uint64_t hash) {
  const std::uint64_t blocks = bloom.bitmap().size() / sizeof(KeyBlock);
  return (((hash >> 32) * blocks) >> 32) * sizeof(KeyBlock);
}

KeyBlock key_bits(std::uint64_t hash) {
  KeyBlock bits = kKeySalts;
  for (std::uint32_t& word : bits) word = 1U << ((static_cast<std::uint32_t>(hash) * word) >> 27);
  return bits;
}

bool meet_in_every_word(const KeyBlock& a, const KeyBlock& b) {
  for (std::size_t word = 0; word < a.size(); ++word) {
    if ((a[word] & b[word]) == 0) return false;
  }
  return true;
}

void set_key_bits(pb::BloomFilter& bloom, std::size_t position, const KeyBlock& bits) {
  auto block = load<KeyBlock>(bloom.bitmap(), position);
  for (std::size_t word = 0; word < block.size(); ++word) block[word] |= bits[word];
  std::memcpy(bloom.mutable_bitmap()->data() + position, block.data(), sizeof block);
}

}  // namespace

pb::BloomFilter empty_key_bloom() {
  pb::BloomFilter bloom;
  bloom.set_bitmap(std::string(kLanceBloomBytes, '\0'));
  bloom.set_num_bits(8 * kLanceBloomBytes);
  bloom.set_number_of_items(kLanceBloomItems);
  bloom.set_probability(kLanceBloomProbability);
  return bloom;
}

bool is_well_formed(const pb::BloomFilter& bloom) {
  const std::size_t bytes = bloom.bitmap().size();
  return bytes != 0 && bytes % sizeof(KeyBlock) == 0 && bloom.num_bits() == 8 * bytes;
}

bool same_parameters(const pb::BloomFilter& a, const pb::BloomFilter& b) {
  return a.num_bits() == b.num_bits() && a.number_of_items() == b.number_of_items() &&
         a.probability() == b.probability();
}

void add_hash(pb::BloomFilter& bloom, std::uint64_t hash) {
  set_key_bits(bloom, key_block_position(bloom, hash), key_bits(hash));
}

bool may_hold_hash(const pb::BloomFilter& bloom, std::uint64_t hash) {
  return meet_in_every_word(load<KeyBlock>(bloom.bitmap(), key_block_position(bloom, hash)),
                            key_bits(hash));
}

void add_all(pb::BloomFilter& bloom, const pb::BloomFilter& other) {
  for (std::size_t at = 0; at < other.bitmap().size(); at += sizeof(KeyBlock)) {
    set_key_bits(bloom, at, load<KeyBlock>(other.bitmap(), at));
  }
}

bool may_share_hash(const pb::BloomFilter& a, const pb::BloomFilter& b) {
  for (std::size_t at = 0; at < a.bitmap().size(); at += sizeof(KeyBlock)) {
    if (meet_in_every_word(load<KeyBlock>(a.bitmap(), at), load<KeyBlock>(b.bitmap(), at))) {
      return true;
    }
  }
  return false;
}

}  // namespace tiltyard::core
