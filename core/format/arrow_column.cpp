#include "core/format/arrow_column.h"

#include <cstring>

#include <zstd.h>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/format/flat_table.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

// Slots, struct sizes and enumerators of Arrow's File.fbs, Schema.fbs and Message.fbs.
namespace arrow {
constexpr std::size_t kFooterSchema = 1;
constexpr std::size_t kFooterBatches = 3;
constexpr std::size_t kSchemaEndianness = 0;
constexpr std::size_t kSchemaFields = 1;
constexpr std::size_t kFieldTypeKind = 2;
constexpr std::size_t kFieldType = 3;
constexpr std::size_t kFieldDictionary = 4;
constexpr std::size_t kIntBits = 0;
constexpr std::size_t kIntSigned = 1;
constexpr std::size_t kMessageKind = 1;
constexpr std::size_t kMessageHeader = 2;
constexpr std::size_t kBatchLength = 0;
constexpr std::size_t kBatchNodes = 1;
constexpr std::size_t kBatchBuffers = 2;
constexpr std::size_t kBatchCompression = 3;
constexpr std::size_t kCompressionCodec = 0;

constexpr std::size_t kBlockBytes = 24;   // Position, length of metadata, length of body.
constexpr std::size_t kNodeBytes = 16;    // Values, nulls.
constexpr std::size_t kBufferBytes = 16;  // Position in the body, length.

constexpr std::uint8_t kInt = 2;
constexpr std::uint8_t kRecordBatch = 3;
constexpr std::uint8_t kZstd = 1;

constexpr std::string_view kMagic = "ARROW1";
constexpr std::string_view kContinuation = "\xFF\xFF\xFF\xFF";
constexpr std::int64_t kStoredRaw = -1;
constexpr std::size_t kMaxPadding = 64;
}  // namespace arrow

struct ArrowBatch {
  FlatTable metadata;
  std::string_view body;
};

absl::StatusOr<FlatTable> arrow_footer(std::string_view file) {
  constexpr std::size_t kTrailerBytes = 4 + arrow::kMagic.size();
  if (file.size() < arrow::kMagic.size() + kTrailerBytes || !file.starts_with(arrow::kMagic) ||
      !file.ends_with(arrow::kMagic)) {
    return corrupt("its %d bytes do not start and end with \"%s\"", file.size(), arrow::kMagic);
  }
  const std::size_t end = file.size() - kTrailerBytes;
  const std::size_t length = load<std::uint32_t>(file, end);
  if (length > end) return corrupt("its footer is longer than the file");
  return FlatTable::root(file.substr(end - length, length));
}

absl::Status check_arrow_schema(const FlatTable& footer) {
  ASSIGN_OR_RETURN(const FlatTable schema, footer.table(arrow::kFooterSchema));
  ASSIGN_OR_RETURN(const auto big_endian, schema.scalar<std::uint16_t>(arrow::kSchemaEndianness));
  if (big_endian != 0) return corrupt("it is not little-endian");
  ASSIGN_OR_RETURN(const auto fields, schema.structs(arrow::kSchemaFields, 4));
  if (fields.size() != 4) return corrupt("it has %d columns, not one", fields.size() / 4);

  ASSIGN_OR_RETURN(const FlatTable field, schema.first_table(arrow::kSchemaFields));
  ASSIGN_OR_RETURN(const auto kind, field.scalar<std::uint8_t>(arrow::kFieldTypeKind));
  ASSIGN_OR_RETURN(const FlatTable type, field.table(arrow::kFieldType));
  ASSIGN_OR_RETURN(const auto bits, type.scalar<std::uint32_t>(arrow::kIntBits));
  ASSIGN_OR_RETURN(const auto is_signed, type.scalar<std::uint8_t>(arrow::kIntSigned));
  if (kind != arrow::kInt || bits != 32 || is_signed != 0 || field.has(arrow::kFieldDictionary)) {
    return corrupt("its column is not of type uint32");
  }
  return absl::OkStatus();
}

absl::StatusOr<ArrowBatch> only_arrow_batch(std::string_view file, const FlatTable& footer) {
  ASSIGN_OR_RETURN(const auto block, footer.structs(arrow::kFooterBatches, arrow::kBlockBytes));
  if (block.size() != arrow::kBlockBytes) {
    return corrupt("it has %d batches, not one", block.size() / arrow::kBlockBytes);
  }
  const auto position = load<std::uint64_t>(block, 0);
  const auto length = load<std::uint32_t>(block, 8);
  const auto framed = slice(file, position, length);
  const auto body = slice(file, position + length, load<std::uint64_t>(block, 16));
  if (!framed || !body || length < 8) return corrupt("its batch lies outside the file");

  const std::size_t prefix = framed->starts_with(arrow::kContinuation) ? 8 : 4;
  ASSIGN_OR_RETURN(const FlatTable message, FlatTable::root(framed->substr(prefix)));
  ASSIGN_OR_RETURN(const auto kind, message.scalar<std::uint8_t>(arrow::kMessageKind));
  if (kind != arrow::kRecordBatch) return corrupt("its footer points at no batch");
  ASSIGN_OR_RETURN(const FlatTable metadata, message.table(arrow::kMessageHeader));
  return ArrowBatch{.metadata = metadata, .body = *body};
}

absl::StatusOr<std::uint64_t> count_arrow_values(const FlatTable& batch) {
  ASSIGN_OR_RETURN(const auto count, batch.scalar<std::uint64_t>(arrow::kBatchLength));
  ASSIGN_OR_RETURN(const auto node, batch.structs(arrow::kBatchNodes, arrow::kNodeBytes));
  if (node.size() != arrow::kNodeBytes || load<std::uint64_t>(node, 0) != count) {
    return corrupt("its batch and its column differ in length");
  }
  if (load<std::uint64_t>(node, 8) != 0) return corrupt("its column has nulls");
  return count;
}

/// The second of the column's buffers. The first would mark its nulls.
absl::StatusOr<std::string_view> arrow_value_buffer(const ArrowBatch& batch) {
  ASSIGN_OR_RETURN(const auto buffers,
                   batch.metadata.structs(arrow::kBatchBuffers, arrow::kBufferBytes));
  if (buffers.size() != 2 * arrow::kBufferBytes) return corrupt("its column lacks two buffers");
  const auto values = slice(batch.body, load<std::uint64_t>(buffers, arrow::kBufferBytes),
                            load<std::uint64_t>(buffers, arrow::kBufferBytes + 8));
  if (!values) return corrupt("its values lie outside their batch");
  return *values;
}

absl::StatusOr<std::vector<std::uint32_t>> copy_arrow_values(std::string_view buffer,
                                                             std::size_t count) {
  if (buffer.size() / 4 < count) return corrupt("its values are cut short");
  std::vector<std::uint32_t> values(count);
  std::memcpy(values.data(), buffer.data(), 4 * count);
  return values;
}

absl::StatusOr<std::vector<std::uint32_t>> decompress_arrow_values(std::string_view buffer,
                                                                   std::size_t count) {
  if (buffer.size() < 8) return corrupt("its values are cut short");
  const std::string_view payload = buffer.substr(8);
  if (load<std::int64_t>(buffer, 0) == arrow::kStoredRaw) return copy_arrow_values(payload, count);

  const auto stated = load<std::uint64_t>(buffer, 0);
  if (stated < 4 * count || stated > (4 * count) + arrow::kMaxPadding) {
    return corrupt("%d values cannot decompress to %d bytes", count, stated);
  }
  // Decompressing in one call uses the output as zstd's window, so a frame that asks for a huge
  // window cannot make us allocate one.
  std::vector<std::uint32_t> values((stated + 3) / 4);
  const std::size_t got = ZSTD_decompress(values.data(), stated, payload.data(), payload.size());
  if (ZSTD_isError(got) != 0) {
    return corrupt("its values do not decompress: %s", ZSTD_getErrorName(got));
  }
  if (got != stated) return corrupt("its values are cut short");
  values.resize(count);
  return values;
}

}  // namespace

absl::StatusOr<std::vector<std::uint32_t>> parse_arrow_column(std::string_view file,
                                                              std::uint32_t max_values) {
  ASSIGN_OR_RETURN(const FlatTable footer, arrow_footer(file));
  RETURN_IF_ERROR(check_arrow_schema(footer));
  ASSIGN_OR_RETURN(const ArrowBatch batch, only_arrow_batch(file, footer));
  ASSIGN_OR_RETURN(const std::uint64_t count, count_arrow_values(batch.metadata));
  if (count > max_values) return corrupt("it has %d values, and may have %d", count, max_values);
  if (count == 0) return std::vector<std::uint32_t>();

  ASSIGN_OR_RETURN(const auto buffer, arrow_value_buffer(batch));
  if (!batch.metadata.has(arrow::kBatchCompression)) return copy_arrow_values(buffer, count);
  ASSIGN_OR_RETURN(const FlatTable compression, batch.metadata.table(arrow::kBatchCompression));
  ASSIGN_OR_RETURN(const auto codec, compression.scalar<std::uint8_t>(arrow::kCompressionCodec));
  if (codec != arrow::kZstd) return unsupported("it is compressed with a codec other than zstd");
  return decompress_arrow_values(buffer, count);
}

}  // namespace tiltyard::core
