// Keys, in the form in which they are compared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "core/columns/batch.h"

namespace tiltyard::core {

/// The top-level columns that make up a key, in order of name.
using KeyNames = std::vector<std::string>;

/// A single integer is itself, widened to `low`. Any other key is its 128-bit hash.
struct Key {
  friend bool operator==(const Key&, const Key&) = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash state, const Key& key) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(state), key.low, key.high);
  }

  std::uint64_t low = 0;
  std::uint64_t high = 0;
};

/// Stands for a key of which any part is null. It matches nothing, not even itself.
inline constexpr Key kNullKey{~std::uint64_t{0}, ~std::uint64_t{0}};

/// Refuses any type but integers, times, strings and bytes.
absl::Status check_key_type(const ColumnType& type);
/// An integer's bits, with its sign extended.
std::uint64_t widened(const ColumnType& type, const Column& column, std::size_t i);

/// Adds to `keys` the key that each of `count` values, from `first` on, would be alone.
void append_key_parts(const ColumnType& type, const Column& column, std::size_t first,
                      std::size_t count, std::vector<Key>& keys);
/// The keys of some rows, from their parts in each column of the key.
std::vector<Key> join_key_parts(std::vector<std::vector<Key>> columns);
/// The key of each row. A column that the rows lack is null, and the others have a key's type.
std::vector<Key> keys_of(const Batch& rows, const KeyNames& names);

}  // namespace tiltyard::core
