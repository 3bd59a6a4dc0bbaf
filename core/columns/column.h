// The values of one column, in memory. What they mean is in a `ColumnType`, which is kept apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/columns/column_type.h"

namespace tiltyard::core {

/// A byte for each value: 1 if it is present, and 0 if it is null. Empty stands for all present.
using Validity = std::vector<std::uint8_t>;

/// Whoever fills one keeps it under 4 GiB, with a `ByteBudget`.
struct Column {
  static Column empty(const ColumnType& type);
  static Column nulls(const ColumnType& type, std::size_t count);

  bool is_valid(std::size_t i) const { return valid.empty() || valid[i] != 0; }
  /// Where value `i` starts, in `data` or among a list's items. `i` may be the length.
  std::uint32_t start(std::size_t i) const { return i == 0 ? 0 : ends[i - 1]; }
  /// The bytes of one value of a leaf.
  std::string_view bytes_of(const ColumnType& type, std::size_t i) const {
    const std::string_view all = data;
    return type.width > 0 ? all.substr(i * type.width, type.width)
                          : all.substr(start(i), ends[i] - start(i));
  }

  /// Adds `count` of `from`'s values, from `first` on.
  void append(const ColumnType& type, const Column& from, std::size_t first, std::size_t count);
  void append(const ColumnType& type, Column from);
  /// Adds one value to a column of bytes that has no nulls yet.
  void append_bytes(std::string_view bytes);

  /// The memory that those values take, apart from their validity.
  std::size_t size_of(const ColumnType& type, std::size_t first, std::size_t count) const;

  friend bool operator==(const Column&, const Column&) = default;

  std::size_t length = 0;
  Validity valid;
  /// Of a vector's items.
  Validity valid_items;
  /// A leaf's values, end to end. A null of fixed width keeps its place.
  std::string data;
  /// Bytes and lists: where each value ends.
  std::vector<std::uint32_t> ends;
  /// A list's items, or a struct's members, which are as long as the struct.
  std::vector<Column> children;
};

/// Gives the column its normal form, in which equal values make equal columns. A null is zeros, or
/// has no bytes or items. A null struct's members are null, and a null vector's items are not.
/// Validity is empty unless there is a null.
///
/// Lance fails to scan bad text even under a null, so only this form is ever written.
void normalize(const ColumnType& type, Column& column);

/// Adds `count` of `from`'s flags, from `first` on, to `to`, which stands for `length` values.
void append_validity(Validity& to, std::size_t length, const Validity& from, std::size_t first,
                     std::size_t count);

/// Arrow's bitmaps, in which value i is bit i % 8 of byte i / 8. The bits must lie within `bytes`.
Validity unpack_bitmap(std::string_view bytes, std::size_t first, std::size_t count);
/// From a byte for each value.
std::string pack_bitmap(std::string_view flags);
std::string pack_bitmap(const Validity& flags, std::size_t first, std::size_t count);
constexpr std::uint64_t bitmap_bytes(std::uint64_t bits) {
  return (bits / 8) + (bits % 8 > 0 ? 1 : 0);
}

}  // namespace tiltyard::core
