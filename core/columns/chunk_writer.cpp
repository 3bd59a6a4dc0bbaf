#include "core/columns/chunk_writer.h"

#include <algorithm>
#include <cstring>

#include "core/columns/bit_packing.h"
#include "core/columns/compression.h"
#include "core/columns/format_2_1.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kMaxChunkSlots = 4096;
constexpr std::size_t kAimedChunkValueBytes = std::size_t{8} * 1024;
/// Each zstd frame has tables of its own to store and to decode, so those chunks are larger.
constexpr std::size_t kAimedZstdChunkValueBytes = std::size_t{64} * 1024;
constexpr std::uint32_t kZstdScheme = 2;

/// The offsets of `count` variable values, counted from `base`, and then their bytes.
void append_variable_values(const ColumnType& type, const Column& values, std::size_t first,
                            std::size_t count, std::size_t base, std::string& bytes) {
  const std::size_t start = values.start(first);
  const std::size_t size = values.start(first + count) - start;
  const std::size_t width = offset_bytes(type);
  const std::size_t offsets = bytes.size();
  bytes.reserve(offsets + ((count + 2) * width) + size);
  bytes.resize(offsets + ((count + 1) * width));
  for (std::size_t i = 0; i <= count; ++i) {
    const std::uint64_t offset = values.start(first + i) - start + base;
    char* const place = &bytes[offsets + (i * width)];
    width == 4 ? std::memcpy(place, &offset, 4) : std::memcpy(place, &offset, 8);
  }
  bytes.append(values.data, start, size);
}

}  // namespace

void append_unsigned(std::string& bytes, std::uint64_t value, std::size_t width) {
  bytes.append(reinterpret_cast<const char*>(&value), width);
}

void ChunkValues::describe(pb::ValueEncoding& encoding) const {
  const std::uint64_t bits = 8 * std::uint64_t{type.width};
  if (method == Method::kZstd) {
    encoding.mutable_compressed()->mutable_codec()->set_scheme(kZstdScheme);
    ChunkValues{type, values}.describe(*encoding.mutable_compressed()->mutable_values());
  } else if (method == Method::kBitPacking) {
    encoding.mutable_inline_packing()->set_bits(bits);
  } else if (type.dimension > 0) {
    pb::ValueEncoding::Vector& vector = *encoding.mutable_vector();
    vector.set_dimension(type.dimension);
    vector.mutable_items()->mutable_flat()->set_bits(bits / type.dimension);
    vector.set_has_null_items(has_null_items());
  } else if (type.width > 0) {
    encoding.mutable_flat()->set_bits(type.shape == ColumnType::Shape::kBool ? 1 : bits);
  } else {
    encoding.mutable_variable()->mutable_offsets()->mutable_flat()->set_bits(8 *
                                                                             offset_bytes(type));
  }
}

std::size_t ChunkValues::slots_from(std::size_t slot, std::size_t end) const {
  if (method == Method::kBitPacking) return kPackedGroupValues;
  const std::size_t aim =
      method == Method::kZstd ? kAimedZstdChunkValueBytes : kAimedChunkValueBytes;
  std::size_t slots = kMaxChunkSlots;
  while (slots > 2 && values.size_of(type, slot - first_slot, std::min(slots, end - slot)) > aim)
    slots /= 2;
  return slots;
}

void ChunkValues::add_buffers(std::size_t slot, std::size_t count,
                              std::vector<std::string>& buffers) const {
  const std::size_t first = slot - first_slot;
  if (has_null_items()) {
    buffers.push_back(
        pack_bitmap(values.valid_items, first * type.dimension, count * type.dimension));
  }
  std::string& bytes = buffers.emplace_back();
  const std::string_view fixed =
      std::string_view(values.data).substr(first * type.width, count * type.width);
  if (method == Method::kBitPacking) {
    const std::size_t bits = bits_needed(fixed, type.width);
    append_unsigned(bytes, bits, type.width);
    pack_group(fixed, bits, type.width, bytes);
  } else if (type.width > 0) {
    bytes = type.shape == ColumnType::Shape::kBool ? pack_bitmap(fixed) : std::string(fixed);
  } else {
    // Offsets count from the start of the buffer, whose size includes its padding.
    append_variable_values(type, values, first, count, (count + 1) * offset_bytes(type), bytes);
    bytes.resize(round_up(bytes.size(), offset_bytes(type)));
  }
  if (method == Method::kZstd) bytes = compress_with_zstd(bytes);
}

std::string encode_dictionary_items(const ColumnType& type, const Column& items,
                                    pb::ValueEncoding& encoding) {
  ChunkValues{type, items}.describe(encoding);
  if (type.width > 0) return items.data;
  // The header gives the width of the offsets, and where the bytes begin.
  const std::size_t width = offset_bytes(type);
  std::string bytes;
  append_unsigned(bytes, 8 * width, width);
  append_unsigned(bytes, (2 + items.length + 1) * width, width);
  append_variable_values(type, items, 0, items.length, 0, bytes);
  return bytes;
}

void describe_levels(std::size_t bits, pb::ValueEncoding& encoding) {
  if (bits == kPlainLevelBits) {
    encoding.mutable_flat()->set_bits(bits);
    return;
  }
  encoding.mutable_packing()->set_bits(kPlainLevelBits);
  encoding.mutable_packing()->mutable_packed()->mutable_flat()->set_bits(bits);
}

std::string pack_levels(std::string_view levels, std::size_t bits) {
  constexpr std::size_t kWidth = kPlainLevelBits / 8;
  std::string bytes;
  // Readers take a tail for raw unless a group would be shorter.
  while (bits < kPlainLevelBits && levels.size() > packed_group_bytes(bits)) {
    const std::string_view group = levels.substr(0, kPackedGroupValues * kWidth);
    pack_group(group, bits, kWidth, bytes);
    levels.remove_prefix(group.size());
  }
  return bytes.append(levels);
}

}  // namespace tiltyard::core
