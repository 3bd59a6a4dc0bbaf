#include "core/format/arrow_column.h"

#include <cstring>

#include <zstd.h>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/format/arrow_message.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kMaxArrowPadding = 64;

absl::Status check_arrow_schema(const FlatTable& schema) {
  ASSIGN_OR_RETURN(const auto references, schema.structs(arrow::kSchemaFields, 4));
  if (references.size() != 4) return corrupt("it has %d columns, not one", references.size() / 4);

  ASSIGN_OR_RETURN(const std::vector<FlatTable> fields, schema.tables(arrow::kSchemaFields, 1));
  const FlatTable& field = fields.front();
  ASSIGN_OR_RETURN(const auto kind, field.scalar<std::uint8_t>(arrow::kFieldTypeKind));
  ASSIGN_OR_RETURN(const FlatTable type, field.table(arrow::kFieldType));
  ASSIGN_OR_RETURN(const auto bits, type.scalar<std::uint32_t>(arrow::kIntBits));
  ASSIGN_OR_RETURN(const auto is_signed, type.scalar<std::uint8_t>(arrow::kIntSigned));
  if (kind != arrow::kInt || bits != 32 || is_signed != 0 || field.has(arrow::kFieldDictionary)) {
    return corrupt("its column is not of type uint32");
  }
  return absl::OkStatus();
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
  if (stated < 4 * count || stated > (4 * count) + kMaxArrowPadding) {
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
  ASSIGN_OR_RETURN(const ArrowContents contents, parse_arrow_file(file));
  RETURN_IF_ERROR(check_arrow_schema(contents.schema));
  if (contents.batches.size() != 1)
    return corrupt("it has %d batches, not one", contents.batches.size());
  const ArrowBatch& batch = contents.batches.front();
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
