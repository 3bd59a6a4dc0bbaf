// Encodes the values and the levels that go into the chunks of a mini-block page.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/columns/column.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {

/// Appends the low `width` bytes of `value`.
void append_unsigned(std::string& bytes, std::uint64_t value, std::size_t width);

/// The bytes of an offset or a length of a variable value.
inline std::size_t offset_bytes(const ColumnType& type) { return type.is_large() ? 8 : 4; }

/// A page's values, and the way in which they are stored. Both references must outlive it.
struct ChunkValues {
  enum class Method : std::uint8_t { kPlain, kBitPacking, kZstd };

  bool has_null_items() const { return !values.valid_items.empty(); }
  void describe(pb::ValueEncoding& encoding) const;

  /// The most slots that a chunk should have, if it is to begin at `slot` and the page ends at
  /// `end`. A power of two, and at least 2.
  std::size_t slots_from(std::size_t slot, std::size_t end) const;
  void add_buffers(std::size_t slot, std::size_t count, std::vector<std::string>& buffers) const;

  const ColumnType& type;
  const Column& values;
  Method method = Method::kPlain;
  /// The slot that the first of `values` stands for.
  std::size_t first_slot = 0;
};

/// Describes a dictionary's items, and returns the buffer that holds them.
std::string encode_dictionary_items(const ColumnType& type, const Column& items,
                                    pb::ValueEncoding& encoding);

/// Levels of 16 bits are stored as they are, or else packed into fewer `bits`.
inline constexpr std::size_t kPlainLevelBits = 16;
void describe_levels(std::size_t bits, pb::ValueEncoding& encoding);
std::string pack_levels(std::string_view levels, std::size_t bits);

}  // namespace tiltyard::core
