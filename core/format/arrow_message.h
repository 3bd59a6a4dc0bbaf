// The framing of Arrow's IPC streams and files. Safe on any input, which must outlive the results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/flat_table.h"

namespace tiltyard::core {

/// Slots, struct sizes and enumerators of Arrow's File.fbs, Schema.fbs and Message.fbs.
namespace arrow {
inline constexpr std::size_t kSchemaEndianness = 0;
inline constexpr std::size_t kSchemaFields = 1;
inline constexpr std::size_t kSchemaMetadata = 2;
inline constexpr std::size_t kFieldName = 0;
inline constexpr std::size_t kFieldNullable = 1;
inline constexpr std::size_t kFieldTypeKind = 2;
inline constexpr std::size_t kFieldType = 3;
inline constexpr std::size_t kFieldDictionary = 4;
inline constexpr std::size_t kFieldChildren = 5;
inline constexpr std::size_t kFieldMetadata = 6;
inline constexpr std::size_t kIntBits = 0;
inline constexpr std::size_t kIntSigned = 1;
inline constexpr std::size_t kBatchLength = 0;
inline constexpr std::size_t kBatchNodes = 1;
inline constexpr std::size_t kBatchBuffers = 2;
inline constexpr std::size_t kBatchCompression = 3;
inline constexpr std::size_t kCompressionCodec = 0;

inline constexpr std::size_t kNodeBytes = 16;    // Values, nulls.
inline constexpr std::size_t kBufferBytes = 16;  // Position in the body, length.

inline constexpr std::uint8_t kInt = 2;
inline constexpr std::uint8_t kLz4Frame = 0;
inline constexpr std::uint8_t kZstd = 1;
/// In place of a compressed buffer's size.
inline constexpr std::int64_t kStoredRaw = -1;

inline constexpr std::string_view kMagic = "ARROW1";
}  // namespace arrow

struct ArrowBatch {
  FlatTable metadata;
  std::string_view body;
};

struct ArrowContents {
  FlatTable schema;
  /// Dictionary batches are left out. The schema shows whether there are any.
  std::vector<ArrowBatch> batches;
};

/// Both refuse a schema that is not little-endian.
absl::StatusOr<ArrowContents> parse_arrow_file(std::string_view file);
/// A stream may lack its end mark, but nothing may follow one.
absl::StatusOr<ArrowContents> parse_arrow_stream(std::string_view stream);

}  // namespace tiltyard::core
