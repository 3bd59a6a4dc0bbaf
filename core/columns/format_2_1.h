// The pages of formats 2.1 and 2.2. levels.h explains how they store nesting.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/levels.h"
#include "core/columns/page.h"

namespace tiltyard::core {

/// Sizes within a chunk take 16 bits in format 2.1, and 32 in 2.2. For a writer that is all that
/// differs.
enum class ChunkSizes : std::uint8_t { kNarrow, kWide };

/// Adds a column of pages for each leaf of a top-level field. The values are in their normal
/// form, and `find_unencodable_row` finds nothing in them.
void encode_2_1(const ColumnType& type, const Column& column, ChunkSizes sizes, Pages pages,
                NewColumns& columns);

/// A row with thousands of empty lists among its lists of bools, which no layout can hold.
std::optional<std::size_t> find_unencodable_row(const ColumnType& type, const Column& column);

/// Gives what `assemble_layers` does. Safe on any page.
absl::StatusOr<std::vector<Column>> decode_page_2_1(TypePath path, const StoredPage& page,
                                                    ByteBudget& budget);

/// Each part of a chunk is padded to this many bytes.
inline constexpr std::size_t kChunkAlignment = 8;
/// A chunk's word is its size in units of that alignment, less 1, above this many bits that hold
/// the logarithm of its slots.
inline constexpr std::size_t kChunkLogBits = 4;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

/// The bytes of the word that holds an entry's levels in a full-zip page.
constexpr std::size_t control_word_bytes(std::size_t bits) {
  return bits > 16 ? 4 : (bits + 7) / 8;
}

}  // namespace tiltyard::core
