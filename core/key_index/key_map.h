// A multimap from keys to the places of their rows, for tens of millions of keys.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "core/key_index/key.h"

namespace tiltyard::core {

/// It is not told when a row dies. It asks about the entries that it comes across, and drops those.
class KeyMap {
 public:
  /// A number that the owner gave to a row.
  using Place = std::uint32_t;
  /// If it says yes, the entry is dropped.
  using IsDead = absl::FunctionRef<bool(Place)>;
  /// An exact key is all in `Key::low`, and takes 13 bytes a slot instead of 21.
  enum class Keys : std::uint8_t { kExact, kHashed };

  /// Each grows and is swept alone, so neither takes long, or needs the whole map's memory twice.
  static constexpr std::size_t kShards = 64;

  explicit KeyMap(Keys keys);

  void add(const Key& key, Place place, IsDead is_dead);
  /// Hints that the key will soon be added.
  void prefetch(const Key& key) const;
  /// The places that are not dead.
  std::vector<Place> find(const Key& key, IsDead is_dead);
  /// Asks about every entry of the next shard in turn, in no fixed order.
  void sweep_shard(IsDead is_dead);

  void reserve(std::uint64_t keys);
  std::uint64_t size() const { return size_; }
  std::size_t bytes() const;
  /// What `bytes` would be at least, after `reserve`.
  std::size_t bytes_for(std::uint64_t keys) const;

 private:
  /// Keys are stored in words of a place's size, so that slots need no padding.
  using Exact = std::array<std::uint32_t, 2>;
  using Hashed = std::array<std::uint32_t, 4>;

  template <class Stored>
  struct Shard {
    /// Returns how many it dropped. If none is left, `entry` is no longer valid.
    std::size_t drop_dead(typename absl::flat_hash_map<Stored, Place>::iterator entry,
                          IsDead is_dead);

    absl::flat_hash_map<Stored, Place> first;
    /// For the few keys that have further rows.
    absl::flat_hash_map<Stored, std::vector<Place>> others;
  };
  template <class Stored>
  using Shards = std::vector<Shard<Stored>>;

  std::variant<Shards<Exact>, Shards<Hashed>> shards_;
  std::uint64_t size_ = 0;
  std::size_t sweeps_ = 0;
};

}  // namespace tiltyard::core
