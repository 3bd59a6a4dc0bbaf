// Arrow deletion files and data file footers, sound or not, made without Arrow or Lance.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <zstd.h>

#include "core/base/bytes.h"
#include "tiltyard/schema.pb.h"

namespace tiltyard::testing {

/// The little-endian bytes of some integers, one after another.
template <class... Integers>
std::string packed(Integers... values) {
  std::string bytes;
  (core::append_integer(bytes, values), ...);
  return bytes;
}

namespace flat {

/// A FlatBuffers value. Its references are relative, so its bytes can lie anywhere.
struct Value {
  std::string bytes;
  /// Where a reference to it leads. Nothing for a scalar, which lies inside its table.
  std::optional<std::size_t> entry;
};

template <class Integer>
Value scalar(Integer value) {
  return {packed(value), std::nullopt};
}

inline Value structs(std::uint32_t count, const std::string& bytes) {
  return {packed(count) + bytes, 0};
}

/// A vector that holds one table `count` times.
inline Value tables(std::uint32_t count, const Value& table) {
  std::string bytes = packed(count);
  for (std::size_t left = count; left > 0; --left) {
    bytes += packed(static_cast<std::uint32_t>((4 * left) + table.entry.value_or(0)));
  }
  return {bytes + table.bytes, 0};
}

/// Every field takes eight bytes, and what the fields refer to follows them.
inline Value table(const std::map<std::size_t, Value>& fields) {
  const std::size_t slots = fields.empty() ? 0 : fields.rbegin()->first + 1;
  const std::size_t size = 4 + (8 * slots);
  std::string vtable = packed<std::uint16_t, std::uint16_t>(4 + (2 * slots), size);
  std::string body = packed<std::uint32_t>(4 + (2 * slots));
  body.resize(size);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const auto field = fields.find(slot);
    const std::size_t at = 4 + (8 * slot);
    vtable += packed<std::uint16_t>(field == fields.end() ? 0 : at);
    if (field == fields.end()) continue;
    const auto& [bytes, entry] = field->second;
    const std::string inside = entry ? packed<std::uint32_t>(body.size() + *entry - at) : bytes;
    body.replace(at, inside.size(), inside);
    if (entry) body += bytes;
  }
  return {vtable + body, vtable.size()};
}

inline std::string buffer(const Value& root) {
  return packed<std::uint32_t>(4 + root.entry.value_or(0)) + root.bytes;
}

}  // namespace flat

/// The defaults are what Lance writes.
struct ArrowFile {
  enum class Body : std::uint8_t { kPlain, kStoredRaw, kZstd };

  std::vector<std::uint32_t> values;
  Body body = Body::kZstd;
  std::uint8_t codec = 1;
  std::uint32_t bits = 32;
  std::uint8_t is_signed = 0;
  std::uint32_t columns = 1;
  std::uint32_t batches = 1;
  std::uint64_t nulls = 0;
  /// Lies about the number of values, and about their size once decompressed.
  std::optional<std::uint64_t> stated_count;
  std::optional<std::uint64_t> stated_bytes;

  std::string value_buffer() const {
    std::string raw(values.size() * sizeof(std::uint32_t), '\0');
    if (!values.empty()) std::memcpy(raw.data(), values.data(), raw.size());
    if (body == Body::kPlain) return raw;
    if (body == Body::kStoredRaw) return packed<std::int64_t>(-1) + raw;
    std::string frame(ZSTD_compressBound(raw.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), raw.data(), raw.size(), 1));
    return packed<std::uint64_t>(stated_bytes.value_or(raw.size())) + frame;
  }

  std::string batch_message(std::uint64_t buffer_size) const {
    const std::uint64_t count = stated_count.value_or(values.size());
    const std::string buffers = std::string(24, '\0') + packed(buffer_size);
    std::map<std::size_t, flat::Value> batch{{0, flat::scalar(count)},
                                             {1, flat::structs(1, packed(count, nulls))},
                                             {2, flat::structs(2, buffers)}};
    if (body != Body::kPlain) batch[3] = flat::table({{0, flat::scalar(codec)}});
    const std::string message =
        flat::buffer(flat::table({{1, flat::scalar<std::uint8_t>(3)}, {2, flat::table(batch)}}));
    return packed<std::int32_t, std::uint32_t>(-1, message.size()) + message;
  }

  std::string bytes() const { return bytes_around(value_buffer()); }

  std::string bytes_around(const std::string& buffer) const {
    const std::string magic("ARROW1\0\0", 8);
    const std::string message = batch_message(buffer.size());
    std::string blocks;
    for (std::uint32_t i = 0; i < batches; ++i) {
      blocks += packed(magic.size(), message.size(), buffer.size());
    }
    const auto type = flat::table({{0, flat::scalar(bits)}, {1, flat::scalar(is_signed)}});
    const auto field = flat::table({{2, flat::scalar<std::uint8_t>(2)}, {3, type}});
    const std::string footer =
        flat::buffer(flat::table({{1, flat::table({{1, flat::tables(columns, field)}})},
                                  {3, flat::structs(batches, blocks)}}));
    return magic + message + buffer + footer + packed<std::uint32_t>(footer.size()) + "ARROW1";
  }
};

/// A data file whose footer and schema are real, and whose columns are filler.
struct HollowDataFile {
  pb::Schema schema;
  std::uint64_t rows = 1;
  std::uint32_t columns = 1;
  /// As the footer numbers it.
  std::uint16_t major = 0;
  std::uint16_t minor = 3;
  /// Between the schema and the footer, where the columns' metadata would be.
  std::size_t filler = 32;

  std::string bytes() const {
    pb::DataFileDescriptor descriptor;
    *descriptor.mutable_schema() = schema;
    descriptor.set_length(rows);
    const std::string pages(64, 'p');
    const std::string encoded = core::encode(descriptor);
    const std::string front = pages + encoded + std::string(filler, 'c');
    return front + packed(pages.size(), encoded.size()) +
           packed(front.size() - filler, front.size(), front.size(), std::uint32_t{1}, columns,
                  major, minor) +
           "LANC";
  }
};

}  // namespace tiltyard::testing
