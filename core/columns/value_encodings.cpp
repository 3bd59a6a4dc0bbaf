#include "core/columns/value_encodings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "core/base/bytes.h"
#include "core/columns/bit_packing.h"
#include "core/columns/compression.h"
#include "core/columns/page.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

using Encoding = pb::ValueEncoding;

absl::Status check_bits(std::uint64_t bits, const ColumnType& type) {
  const std::uint64_t expected =
      type.shape == ColumnType::Shape::kBool ? 1 : std::uint64_t{8} * type.width;
  if (bits == expected && bits > 0) return absl::OkStatus();
  return corrupt("a page has values of %d bits, which its column's type has not", bits);
}

/// For the encodings that work on whole numbers of bytes.
absl::Status check_whole_bytes(std::uint64_t bits, const ColumnType& type) {
  return bits == 1 ? unsupported("bools that are not flat") : check_bits(bits, type);
}

absl::StatusOr<std::uint64_t> flat_bits(const Encoding& encoding) {
  if (encoding.has_flat()) return encoding.flat().bits();
  return unsupported_encoding(encoding, encoding.encoding_case());
}

absl::StatusOr<std::size_t> offset_width(const Encoding::Variable& encoding,
                                         const ColumnType& type) {
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding.offsets()));
  if (type.shape == ColumnType::Shape::kBytes && (bits == 32 || bits == 64)) return bits / 8;
  return corrupt("a page has offsets of %d bits, which its column's type has not", bits);
}

/// `offsets` has one more than there are values, and they count from the start of `bytes`.
absl::StatusOr<Column> variable_values(std::string_view offsets, std::size_t width,
                                       std::string_view bytes, std::uint64_t count,
                                       ByteBudget& budget) {
  if (count >= offsets.size() / width) return short_page();
  const auto offset_at = [&](std::size_t i) {
    return unsigned_from(offsets.substr(i * width, width));
  };
  const std::uint64_t first = offset_at(0);
  const auto data = slice(bytes, first, offset_at(count) - first);
  if (!data) return short_page();
  RETURN_IF_ERROR(budget.take(data->size() + (count * sizeof(std::uint32_t))));
  Column column{
      .length = count, .data = std::string(*data), .ends = std::vector<std::uint32_t>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t end = offset_at(i + 1) - first;
    if (end < column.start(i) || end > data->size())
      return corrupt("a page's offsets are out of order or range");
    column.ends[i] = end;
  }
  return column;
}

absl::Status check_packable(std::uint64_t bits, std::uint64_t packed_bits, const ColumnType& type) {
  RETURN_IF_ERROR(check_whole_bytes(bits, type));
  if (bits > 64 || !std::has_single_bit(bits)) return unsupported("packed values of %d bits", bits);
  return packed_bits <= bits ? absl::OkStatus() : corrupt("a page is packed to too many bits");
}

absl::StatusOr<Column> inline_packed(const Encoding::InlinePacking& encoding,
                                     const ColumnType& type, std::string_view bytes,
                                     std::uint64_t count, ByteBudget& budget) {
  RETURN_IF_ERROR(check_packable(encoding.bits(), 0, type));
  if (bytes.size() < type.width || count > kPackedGroupValues) return short_page();
  const std::uint64_t bits = unsigned_from(bytes.substr(0, type.width));
  RETURN_IF_ERROR(check_packable(encoding.bits(), bits, type));
  bytes.remove_prefix(type.width);
  if (bytes.size() < packed_group_bytes(bits)) return short_page();
  RETURN_IF_ERROR(budget.take(count, type.width));
  Column column{.length = count};
  unpack_group(bytes, bits, type.width, count, column.data);
  return column;
}

absl::StatusOr<Column> packed(const Encoding::Packing& encoding, const ColumnType& type,
                              std::string_view bytes, std::uint64_t count, ByteBudget& budget) {
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding.packed()));
  RETURN_IF_ERROR(check_packable(encoding.bits(), bits, type));
  RETURN_IF_ERROR(budget.take(count, type.width));
  Column column{.length = count};
  for (std::uint64_t left = count; left > 0; left -= std::min(left, kPackedGroupValues)) {
    // A last part of a group is left as it is, if that takes no more room.
    if (left < kPackedGroupValues && bytes.size() == left * type.width) {
      column.data += bytes;
      break;
    }
    if (bytes.size() < packed_group_bytes(bits)) return short_page();
    unpack_group(bytes, bits, type.width, std::min(left, kPackedGroupValues), column.data);
    bytes.remove_prefix(packed_group_bytes(bits));
  }
  return column;
}

absl::StatusOr<Column> runs(const Encoding::RunLength& encoding, const ColumnType& type,
                            std::string_view values, std::string_view lengths, std::uint64_t count,
                            ByteBudget& budget) {
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding.values()));
  ASSIGN_OR_RETURN(const std::uint64_t length_bits, flat_bits(encoding.lengths()));
  RETURN_IF_ERROR(check_whole_bytes(bits, type));
  if (length_bits != 8) return unsupported("run lengths of %d bits", length_bits);
  if (values.size() / type.width < lengths.size()) return short_page();
  RETURN_IF_ERROR(budget.take(count, type.width));
  Column column;
  column.data.reserve(count * type.width);
  for (std::size_t run = 0; run < lengths.size(); ++run) {
    // Lance lets a chunk's last run reach past its end.
    const auto length =
        std::min<std::uint64_t>(load<std::uint8_t>(lengths, run), count - column.length);
    for (std::size_t i = 0; i < length; ++i)
      column.data += values.substr(run * type.width, type.width);
    column.length += length;
  }
  if (column.length < count) return short_page();
  return column;
}

absl::StatusOr<Column> split_bytes(const Encoding::ByteStreamSplit& encoding,
                                   const ColumnType& type, std::string_view bytes,
                                   std::uint64_t count, ByteBudget& budget) {
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding.values()));
  RETURN_IF_ERROR(check_whole_bytes(bits, type));
  ASSIGN_OR_RETURN(Column column, flat_values(bits, type, bytes, count, budget));
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < type.width; ++byte)
      column.data[(i * type.width) + byte] = bytes[(byte * count) + i];
  }
  return column;
}

absl::StatusOr<std::string> inflate(const Encoding::Compressed& encoding, std::string_view bytes,
                                    ByteBudget& budget) {
  const std::uint32_t scheme = encoding.codec().scheme();
  if (scheme != 1 && scheme != 2) return too_new("compression number %d", scheme);
  const std::size_t prefix = scheme == 1 ? 4 : 8;
  if (bytes.size() < prefix) return short_page();
  return decompress(scheme == 1 ? Codec::kLz4Block : Codec::kZstd, bytes.substr(prefix),
                    unsigned_from(bytes.substr(0, prefix)), budget);
}

/// FSST stands for strings of up to 8 bytes by codes of one byte.
absl::StatusOr<Column> expand_symbols(std::string_view table, const ColumnType& type, Column coded,
                                      ByteBudget& budget) {
  constexpr std::size_t kHeaderBytes = 8;
  constexpr std::size_t kSymbolBytes = 8;
  constexpr std::uint8_t kEscape = 255;
  if (type.shape != ColumnType::Shape::kBytes || table.size() < kHeaderBytes ||
      table.substr(4, 4) != "TSSF") {
    return corrupt("a page's table of symbols is damaged");
  }
  if ((table[3] & 1) == 0) return coded;
  const std::size_t count = load<std::uint8_t>(table, 0);
  const auto lengths = slice(table, kHeaderBytes + (count * kSymbolBytes), count);
  if (!lengths) return short_page();
  std::array<std::uint8_t, 256> sizes{};
  for (std::size_t i = 0; i < count; ++i)
    sizes[i] = std::min<std::size_t>(load<std::uint8_t>(*lengths, i), kSymbolBytes);

  // The codes are expanded a block at a time, without regard to where values end, since a loop for
  // each value would mispredict its end. Eight bytes are copied for a symbol of any size.
  constexpr std::size_t kBlockCodes = 2048;
  constexpr std::uint16_t kInsideEscape = 0xffff;
  std::array<char, kBlockCodes * kSymbolBytes> text{};
  std::array<std::uint16_t, kBlockCodes + 2> text_before_code{};
  const char* const symbols = table.data() + kHeaderBytes;
  const auto no_symbol = [] { return corrupt("a page has a code without a symbol"); };
  Column column{.length = coded.length, .ends = std::vector<std::uint32_t>(coded.length)};
  for (std::size_t first = 0, value = 0; first < coded.data.size();) {
    const std::string_view codes = std::string_view(coded.data).substr(first);
    std::size_t at = 0;
    std::size_t used = 0;
    for (const std::size_t end = std::min(codes.size(), kBlockCodes); at < end; ++at) {
      text_before_code[at] = used;
      if (const auto code = static_cast<std::uint8_t>(codes[at]); code < count) {
        std::memcpy(&text[used], symbols + (code * kSymbolBytes), kSymbolBytes);
        used += sizes[code];
      } else if (code == kEscape && at + 1 < codes.size()) {
        text[used++] = codes[++at];
        text_before_code[at] = kInsideEscape;
      } else {
        return no_symbol();
      }
    }
    text_before_code[at] = used;
    RETURN_IF_ERROR(budget.take(used));
    for (; value < coded.length && coded.ends[value] <= first + at; ++value) {
      const std::uint16_t end = text_before_code[coded.ends[value] - first];
      if (end == kInsideEscape) return no_symbol();
      column.ends[value] = column.data.size() + end;
    }
    column.data.append(text.data(), used);
    first += at;
  }
  return column;
}

absl::Status check_vectors(const Encoding::Vector& encoding, const ColumnType& type) {
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding.items()));
  if (type.dimension == 0 || encoding.dimension() != type.dimension)
    return corrupt("its vectors have %d items, not %d", encoding.dimension(), type.dimension);
  return check_bits(bits, ColumnType::of_width(type.width / type.dimension));
}

absl::StatusOr<Column> vectors(const Encoding::Vector& encoding, const ColumnType& type,
                               std::span<const std::string_view> buffers, std::uint64_t count,
                               ByteBudget& budget) {
  RETURN_IF_ERROR(check_vectors(encoding, type));
  if (buffers.size() != (encoding.has_null_items() ? 2 : 1))
    return corrupt("a page lacks a buffer");
  ASSIGN_OR_RETURN(Column column,
                   flat_values(8 * std::uint64_t{type.width}, type, buffers.back(), count, budget));
  if (!encoding.has_null_items()) return column;
  if (buffers.front().size() < bitmap_bytes(count * type.dimension)) return short_page();
  column.valid_items = unpack_bitmap(buffers.front(), 0, count * type.dimension);
  return column;
}

/// Each value is its items, behind a bitmap of them if any item of the page is null.
absl::StatusOr<Column> zipped_vectors(const Encoding::Vector& encoding, const ColumnType& type,
                                      Column stored) {
  RETURN_IF_ERROR(check_vectors(encoding, type));
  const std::size_t bitmap = encoding.has_null_items() ? bitmap_bytes(type.dimension) : 0;
  if (stored.data.size() != stored.length * (bitmap + type.width)) return short_page();
  if (bitmap == 0) return Column{.length = stored.length, .data = std::move(stored.data)};
  Column column{.length = stored.length};
  for (std::string_view rest = stored.data; !rest.empty();
       rest.remove_prefix(bitmap + type.width)) {
    column.data += rest.substr(bitmap, type.width);
    const Validity items = unpack_bitmap(rest, 0, type.dimension);
    column.valid_items.insert(column.valid_items.end(), items.begin(), items.end());
  }
  return column;
}

absl::Status index_out_of_range() {
  return corrupt("a page has an index past the end of its dictionary");
}

/// `look_up_values` for bytes without nulls, which is the common case.
absl::StatusOr<Column> look_up_bytes(const ColumnType& type, const Column& dictionary,
                                     const ColumnType& index_type, const Column& indices,
                                     ByteBudget& budget) {
  RETURN_IF_ERROR(budget.take(dictionary.length, sizeof(std::string_view)));
  RETURN_IF_ERROR(budget.take(indices.length, sizeof(std::uint32_t)));
  std::vector<std::string_view> items(dictionary.length);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = dictionary.bytes_of(type, i);
  Column column{.length = indices.length, .ends = std::vector<std::uint32_t>(indices.length)};
  // Until the bytes are copied, `ends` holds the indices.
  std::uint64_t size = 0;
  for (std::size_t i = 0; i < indices.length; ++i) {
    const std::uint64_t index = unsigned_from(indices.bytes_of(index_type, i));
    if (index >= items.size()) return index_out_of_range();
    column.ends[i] = index;
    size += items[index].size();
  }
  RETURN_IF_ERROR(budget.take(size));
  column.data.resize(size);
  std::size_t filled = 0;
  for (std::uint32_t& end : column.ends) {
    const std::string_view item = items[end];
    filled += item.copy(&column.data[filled], item.size());
    end = filled;
  }
  return column;
}

}  // namespace

absl::StatusOr<Column> decode_chunk(const Encoding& encoding, const ColumnType& type,
                                    std::span<const std::string_view> buffers, std::uint64_t count,
                                    ByteBudget& budget) {
  const std::string_view bytes = buffers.front();
  switch (encoding.encoding_case()) {
    case Encoding::kFlat:
      return flat_values(encoding.flat().bits(), type, bytes, count, budget);
    case Encoding::kVariable: {
      ASSIGN_OR_RETURN(const std::size_t width, offset_width(encoding.variable(), type));
      return variable_values(bytes, width, bytes, count, budget);
    }
    case Encoding::kInlinePacking:
      return inline_packed(encoding.inline_packing(), type, bytes, count, budget);
    case Encoding::kFsst: {
      ASSIGN_OR_RETURN(Column coded,
                       decode_chunk(encoding.fsst().values(), type, buffers, count, budget));
      return expand_symbols(encoding.fsst().symbols(), type, std::move(coded), budget);
    }
    case Encoding::kRunLength:
      if (buffers.size() != 2) return corrupt("a page lacks a buffer");
      return runs(encoding.run_length(), type, bytes, buffers.back(), count, budget);
    case Encoding::kByteStreamSplit:
      return split_bytes(encoding.byte_stream_split(), type, bytes, count, budget);
    case Encoding::kCompressed: {
      ASSIGN_OR_RETURN(const std::string plain, inflate(encoding.compressed(), bytes, budget));
      std::vector<std::string_view> inflated(buffers.begin(), buffers.end());
      inflated.front() = plain;
      return decode_chunk(encoding.compressed().values(), type, inflated, count, budget);
    }
    case Encoding::kVector:
      return vectors(encoding.vector(), type, buffers, count, budget);
    default:
      return unsupported_encoding(encoding, encoding.encoding_case());
  }
}

absl::StatusOr<Column> decode_block(const Encoding& encoding, const ColumnType& type,
                                    std::string_view bytes, std::uint64_t count,
                                    ByteBudget& budget) {
  switch (encoding.encoding_case()) {
    case Encoding::kFlat:
    case Encoding::kInlinePacking:
      return decode_chunk(encoding, type, {&bytes, 1}, count, budget);
    case Encoding::kVariable: {
      // The header is the offsets' width in bits, and the position of the values.
      ASSIGN_OR_RETURN(const std::size_t width, offset_width(encoding.variable(), type));
      if (bytes.size() < 2 * width) return short_page();
      if (unsigned_from(bytes.substr(0, width)) != 8 * width)
        return unsupported("an early form of dictionary");
      const std::uint64_t position = unsigned_from(bytes.substr(width, width));
      if (position > bytes.size()) return short_page();
      return variable_values(bytes.substr(2 * width), width, bytes.substr(position), count, budget);
    }
    case Encoding::kPacking:
      return packed(encoding.packing(), type, bytes, count, budget);
    case Encoding::kRunLength: {
      const auto values =
          bytes.size() < 8 ? std::nullopt : slice(bytes, 8, load<std::uint64_t>(bytes, 0));
      if (!values) return short_page();
      return runs(encoding.run_length(), type, *values, bytes.substr(8 + values->size()), count,
                  budget);
    }
    case Encoding::kCompressed: {
      ASSIGN_OR_RETURN(const std::string plain, inflate(encoding.compressed(), bytes, budget));
      return decode_block(encoding.compressed().values(), type, plain, count, budget);
    }
    default:
      return unsupported_encoding(encoding, encoding.encoding_case());
  }
}

absl::StatusOr<Column> decode_zipped(const Encoding& encoding, const ColumnType& type,
                                     Column stored, ByteBudget& budget) {
  const bool is_variable = type.shape == ColumnType::Shape::kBytes;
  if (is_variable && encoding.has_variable()) return stored;
  if (is_variable && encoding.has_fsst()) {
    ASSIGN_OR_RETURN(Column coded,
                     decode_zipped(encoding.fsst().values(), type, std::move(stored), budget));
    return expand_symbols(encoding.fsst().symbols(), type, std::move(coded), budget);
  }
  if (is_variable && encoding.has_compressed()) {
    Column inflated;
    for (std::size_t i = 0; i < stored.length; ++i) {
      std::string plain;
      if (const std::string_view bytes = stored.bytes_of(type, i); !bytes.empty()) {
        ASSIGN_OR_RETURN(plain, inflate(encoding.compressed(), bytes, budget));
      }
      inflated.append_bytes(plain);
    }
    return decode_zipped(encoding.compressed().values(), type, std::move(inflated), budget);
  }
  if (encoding.has_vector()) return zipped_vectors(encoding.vector(), type, std::move(stored));
  ASSIGN_OR_RETURN(const std::uint64_t bits, flat_bits(encoding));
  RETURN_IF_ERROR(check_whole_bytes(bits, type));
  if (stored.data.size() != stored.length * type.width) return short_page();
  return Column{.length = stored.length, .data = std::move(stored.data)};
}

std::uint32_t integer_width_of(const Encoding& encoding) {
  if (encoding.has_compressed()) return integer_width_of(encoding.compressed().values());
  if (encoding.has_run_length()) return integer_width_of(encoding.run_length().values());
  if (encoding.has_byte_stream_split())
    return integer_width_of(encoding.byte_stream_split().values());
  const std::uint64_t bits =
      encoding.has_flat() ? encoding.flat().bits() : encoding.inline_packing().bits();
  return bits <= 64 && std::has_single_bit(bits) ? bits / 8 : 0;
}

absl::StatusOr<Column> flat_values(std::uint64_t bits, const ColumnType& type,
                                   std::string_view bytes, std::uint64_t count,
                                   ByteBudget& budget) {
  RETURN_IF_ERROR(check_bits(bits, type));
  if (bits == 1 ? bitmap_bytes(count) > bytes.size() : count > bytes.size() / type.width)
    return short_page();
  RETURN_IF_ERROR(budget.take(count, type.width));
  if (bits > 1)
    return Column{.length = count, .data = std::string(bytes.substr(0, count * type.width))};
  const Validity flags = unpack_bitmap(bytes, 0, count);
  return Column{.length = count, .data = std::string(flags.begin(), flags.end())};
}

absl::StatusOr<Column> null_values(const ColumnType& type, std::uint64_t count,
                                   ByteBudget& budget) {
  RETURN_IF_ERROR(budget.take(count, 1 + std::max<std::size_t>(type.width, sizeof(std::uint32_t))));
  return Column::nulls(type, count);
}

absl::StatusOr<Column> look_up_values(const ColumnType& type, const Column& dictionary,
                                      const ColumnType& index_type, const Column& indices,
                                      ByteBudget& budget) {
  if (type.width == 0 && indices.valid.empty() && dictionary.valid.empty())
    return look_up_bytes(type, dictionary, index_type, indices, budget);
  const Column null = Column::nulls(type, 1);
  Column column;
  for (std::size_t i = 0; i < indices.length; ++i) {
    const Column& source = indices.is_valid(i) ? dictionary : null;
    const std::uint64_t index =
        indices.is_valid(i) ? unsigned_from(indices.bytes_of(index_type, i)) : 0;
    if (index >= source.length) return index_out_of_range();
    RETURN_IF_ERROR(budget.take(source.size_of(type, index, 1)));
    column.append(type, source, index, 1);
  }
  return column;
}

std::uint64_t unsigned_from(std::string_view bytes) {
  INVARIANT(bytes.size() <= sizeof(std::uint64_t));
  // The usual width is spared a call to copy it.
  if (bytes.size() == sizeof(std::uint32_t)) return load<std::uint32_t>(bytes, 0);
  std::uint64_t value = 0;
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

}  // namespace tiltyard::core
