// Decodes the values of a leaf, or levels. Safe on any input.
//
// One `ValueEncoding` stands for different bytes in each of three places: in a chunk of a
// mini-block page, in a block, which is one buffer of levels or of a dictionary, and in the values
// of a full-zip page.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"
#include "core/columns/column.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {

/// `buffers` is not empty.
absl::StatusOr<Column> decode_chunk(const pb::ValueEncoding& encoding, const ColumnType& type,
                                    std::span<const std::string_view> buffers, std::uint64_t count,
                                    ByteBudget& budget);
absl::StatusOr<Column> decode_block(const pb::ValueEncoding& encoding, const ColumnType& type,
                                    std::string_view bytes, std::uint64_t count,
                                    ByteBudget& budget);
/// `stored` is a column of bytes, with each value as the page holds it.
absl::StatusOr<Column> decode_zipped(const pb::ValueEncoding& encoding, const ColumnType& type,
                                     Column stored, ByteBudget& budget);

/// The bytes of each integer that `encoding` gives, or 0 if it gives no integers.
std::uint32_t integer_width_of(const pb::ValueEncoding& encoding);

// These serve format 2.0 as well.

/// Values as Arrow holds them, of `bits` each.
absl::StatusOr<Column> flat_values(std::uint64_t bits, const ColumnType& type,
                                   std::string_view bytes, std::uint64_t count, ByteBudget& budget);
absl::StatusOr<Column> null_values(const ColumnType& type, std::uint64_t count, ByteBudget& budget);
/// The dictionary's entry at each of the unsigned `indices`. Where an index is null it may be
/// anything.
absl::StatusOr<Column> look_up_values(const ColumnType& type, const Column& dictionary,
                                      const ColumnType& index_type, const Column& indices,
                                      ByteBudget& budget);

/// The little-endian number that up to 8 bytes hold.
std::uint64_t unsigned_from(std::string_view bytes);

}  // namespace tiltyard::core
