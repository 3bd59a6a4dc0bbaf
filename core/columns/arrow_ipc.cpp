#include "core/columns/arrow_ipc.h"

#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "core/base/bytes.h"
#include "core/columns/arrow_array.h"
#include "core/columns/arrow_ipc_schema.h"
#include "core/columns/compression.h"
#include "core/format/arrow_message.h"
#include "core/format/slice.h"
#include "tiltyard/rows.h"

namespace tiltyard::core {
namespace {

/// Large offsets take twice what ours do, and there is validity and padding besides.
constexpr std::uint32_t kMaxInflatedIpcBytes = 3 * kMaxRowsBytes;

/// Deals a batch's nodes and buffers out to its columns, depth first.
class IpcBatchReader {
 public:
  IpcBatchReader(const ArrowBatch& batch, ByteBudget& inflation)
      : batch_(&batch), inflation_(&inflation) {}

  /// The view is valid for as long as this reader.
  absl::StatusOr<ArrowView> view_of_rows(const ColumnType& row) {
    const FlatTable& metadata = batch_->metadata;
    ASSIGN_OR_RETURN(nodes_, metadata.structs(arrow::kBatchNodes, arrow::kNodeBytes));
    ASSIGN_OR_RETURN(buffers_, metadata.structs(arrow::kBatchBuffers, arrow::kBufferBytes));
    if (metadata.has(arrow::kBatchCompression)) {
      ASSIGN_OR_RETURN(const FlatTable compression, metadata.table(arrow::kBatchCompression));
      ASSIGN_OR_RETURN(const auto codec,
                       compression.scalar<std::uint8_t>(arrow::kCompressionCodec));
      if (codec > arrow::kZstd) return unsupported("Arrow's compression number %d", codec);
      codec_ = codec == arrow::kLz4Frame ? Codec::kLz4Frame : Codec::kZstd;
    }
    ArrowView view{.buffers = {{}}};
    ASSIGN_OR_RETURN(view.length, metadata.scalar<std::int64_t>(arrow::kBatchLength));
    for (const ColumnType& column : row.children) {
      absl::StatusOr<ArrowView> taken = take_array(column);
      if (taken.ok() && taken->length != view.length)
        taken = corrupt("it has %d rows, and its batch %d", taken->length, view.length);
      if (!taken.ok()) return about("column \"" + column.name() + '"', taken.status());
      view.children.push_back(*std::move(taken));
    }
    if (nodes_.empty() && buffers_.empty()) return view;
    return corrupt("a batch has more columns than the schema");
  }

 private:
  absl::StatusOr<ArrowView> take_array(const ColumnType& type) {
    if (nodes_.empty()) return corrupt("a batch lacks it");
    ArrowView view{.length = load<std::int64_t>(nodes_, 0),
                   .null_count = load<std::int64_t>(nodes_, 8)};
    nodes_.remove_prefix(arrow::kNodeBytes);
    for (std::size_t i = 0; i < arrow_buffer_count(type); ++i) {
      ASSIGN_OR_RETURN(const std::string_view buffer, take_buffer());
      view.buffers.push_back({buffer.data(), buffer.size()});
    }
    if (type.dimension > 0) {
      ASSIGN_OR_RETURN(view.children.emplace_back(), take_array(ColumnType::of_width(1)));
    }
    for (const ColumnType& child : type.children) {
      ASSIGN_OR_RETURN(view.children.emplace_back(), take_array(child));
    }
    return view;
  }

  absl::StatusOr<std::string_view> take_buffer() {
    if (buffers_.empty()) return corrupt("a batch lacks one of its buffers");
    const auto buffer =
        slice(batch_->body, load<std::uint64_t>(buffers_, 0), load<std::uint64_t>(buffers_, 8));
    buffers_.remove_prefix(arrow::kBufferBytes);
    if (!buffer) return corrupt("a buffer lies outside its batch");
    if (!codec_ || buffer->empty()) return *buffer;
    if (buffer->size() < 8) return corrupt("a compressed buffer has no size");
    const auto size = load<std::int64_t>(*buffer, 0);
    if (size == arrow::kStoredRaw) return buffer->substr(8);
    ASSIGN_OR_RETURN(std::string plain, decompress(*codec_, buffer->substr(8), size, *inflation_));
    return inflated_.emplace_back(std::move(plain));
  }

  const ArrowBatch* batch_;
  ByteBudget* inflation_;
  std::string_view nodes_;
  std::string_view buffers_;
  std::optional<Codec> codec_;
  std::deque<std::string> inflated_;
};

absl::StatusOr<Batch> read_ipc(std::string_view bytes) {
  if (bytes.empty()) return corrupt("it is empty");
  if (bytes.starts_with("PAR1")) return corrupt("it is Parquet");
  ASSIGN_OR_RETURN(const ArrowContents contents, bytes.starts_with(arrow::kMagic)
                                                     ? parse_arrow_file(bytes)
                                                     : parse_arrow_stream(bytes));
  ASSIGN_OR_RETURN(ColumnType row, row_type_from_ipc(contents.schema));
  ByteBudget budget(kMaxRowsBytes);
  ByteBudget inflation(kMaxInflatedIpcBytes);
  Column values = Column::empty(row);
  for (const ArrowBatch& batch : contents.batches) {
    IpcBatchReader reader(batch, inflation);
    ASSIGN_OR_RETURN(const ArrowView view, reader.view_of_rows(row));
    RETURN_IF_ERROR(append_arrow_batch(row, view, budget, values));
  }
  return Batch::checked(std::move(row), std::move(values));
}

}  // namespace

absl::StatusOr<Batch> batch_from_ipc(std::string_view bytes) {
  absl::StatusOr<Batch> batch = read_ipc(bytes);
  if (!absl::IsDataLoss(batch.status())) return batch;
  return invalid("not a sound Arrow IPC stream or file: %s", batch.status().message());
}

}  // namespace tiltyard::core
