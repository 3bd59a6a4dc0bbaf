#include "core/key_index/key_map.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tiltyard::core {
namespace {

/// The shard of `key`, and the key as that shard stores it.
template <class Shards>
auto locate(Shards& shards, const Key& key) {
  auto* shard =
      &shards[(key.low * 0x9E37'79B9'7F4A'7C15) >> (64 - std::countr_zero(KeyMap::kShards))];
  typename decltype(shard->first)::key_type stored{};
  std::memcpy(stored.data(), &key, sizeof stored);
  return std::pair(shard, stored);
}

/// Abseil keeps a byte beside each slot.
template <class Map>
constexpr std::size_t kSlotBytes = sizeof(typename Map::value_type) + 1;

/// Keys spread a little unevenly over the shards.
std::uint64_t keys_in_a_shard(std::uint64_t keys) { return (keys + (keys / 64)) / KeyMap::kShards; }

}  // namespace

template <class Stored>
std::size_t KeyMap::Shard<Stored>::drop_dead(
    typename absl::flat_hash_map<Stored, Place>::iterator entry, IsDead is_dead) {
  const auto more = others.find(entry->first);
  std::size_t dropped = more != others.end() ? std::erase_if(more->second, is_dead) : 0;
  if (is_dead(entry->second)) {
    ++dropped;
    if (more == others.end() || more->second.empty()) {
      first.erase(entry);
    } else {
      entry->second = more->second.back();
      more->second.pop_back();
    }
  }
  if (more != others.end() && more->second.empty()) others.erase(more);
  return dropped;
}

KeyMap::KeyMap(Keys keys) {
  if (keys == Keys::kHashed) shards_.emplace<Shards<Hashed>>();
  std::visit([](auto& shards) { shards.resize(kShards); }, shards_);
}

void KeyMap::add(const Key& key, Place place, IsDead is_dead) {
  std::visit(
      [&](auto& shards) {
        const auto [shard, stored] = locate(shards, key);
        const auto [entry, is_new] = shard->first.try_emplace(stored, place);
        if (!is_new && is_dead(entry->second)) {
          entry->second = place;
          return;
        }
        if (!is_new) shard->others[stored].push_back(place);
        ++size_;
      },
      shards_);
}

void KeyMap::prefetch(const Key& key) const {
  std::visit(
      [&key](const auto& shards) {
        const auto [shard, stored] = locate(shards, key);
        shard->first.prefetch(stored);
      },
      shards_);
}

std::vector<KeyMap::Place> KeyMap::find(const Key& key, IsDead is_dead) {
  return std::visit(
      [&](auto& shards) {
        const auto [shard, stored] = locate(shards, key);
        std::vector<Place> places;
        if (const auto entry = shard->first.find(stored); entry != shard->first.end())
          size_ -= shard->drop_dead(entry, is_dead);
        if (const auto more = shard->others.find(stored); more != shard->others.end())
          places = more->second;
        if (const auto entry = shard->first.find(stored); entry != shard->first.end())
          places.push_back(entry->second);
        return places;
      },
      shards_);
}

void KeyMap::sweep_shard(IsDead is_dead) {
  std::visit(
      [&](auto& shards) {
        auto& shard = shards[sweeps_++ % kShards];
        for (auto entry = shard.first.begin(); entry != shard.first.end();)
          size_ -= shard.drop_dead(entry++, is_dead);
        if (shard.first.size() < shard.first.capacity() / 4) shard.first.rehash(0);
      },
      shards_);
}

void KeyMap::reserve(std::uint64_t keys) {
  std::visit(
      [keys](auto& shards) {
        for (auto& shard : shards) shard.first.reserve(keys_in_a_shard(keys));
      },
      shards_);
}

std::size_t KeyMap::bytes() const {
  return std::visit(
      [this](const auto& shards) {
        std::size_t bytes = 0;
        std::uint64_t others = size_;
        for (const auto& shard : shards) {
          bytes += sizeof shard + (shard.first.capacity() * kSlotBytes<decltype(shard.first)>)+(
                                      shard.others.capacity() * kSlotBytes<decltype(shard.others)>);
          others -= shard.first.size();
        }
        // A vector may have room for twice what it holds.
        return bytes + (2 * others * sizeof(Place));
      },
      shards_);
}

std::size_t KeyMap::bytes_for(std::uint64_t keys) const {
  // Abseil fills a power of two of slots up to seven eighths.
  const std::uint64_t slots = kShards * std::bit_ceil(keys_in_a_shard(keys) * 8 / 7);
  return std::visit(
      [slots](const auto& shards) { return slots * kSlotBytes<decltype(shards.front().first)>; },
      shards_);
}

}  // namespace tiltyard::core
