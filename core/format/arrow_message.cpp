#include "core/format/arrow_message.h"

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/format/slice.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kArrowFooterSchema = 1;
constexpr std::size_t kArrowFooterBatches = 3;
constexpr std::size_t kArrowMessageKind = 1;
constexpr std::size_t kArrowMessageHeader = 2;
constexpr std::size_t kArrowMessageBodySize = 3;
constexpr std::size_t kArrowBlockBytes = 24;  // Position, length of metadata, length of body.

enum ArrowMessageKind : std::uint8_t { kArrowSchema = 1, kArrowDictionary = 2, kArrowRecords = 3 };

struct ArrowMessage {
  std::uint8_t kind;
  ArrowBatch contents;
};

/// Takes a message off the front of `bytes`, or else the end mark.
absl::StatusOr<std::optional<ArrowMessage>> take_arrow_message(std::string_view& bytes) {
  // Streams from before Arrow 0.15 lack these four bytes.
  if (bytes.starts_with("\xFF\xFF\xFF\xFF")) bytes.remove_prefix(4);
  const auto metadata =
      bytes.size() < 4 ? std::nullopt : slice(bytes, 4, load<std::uint32_t>(bytes, 0));
  if (!metadata) return corrupt("it is cut short, or is not Arrow IPC");
  bytes.remove_prefix(4 + metadata->size());
  if (metadata->empty()) return std::nullopt;

  ASSIGN_OR_RETURN(const FlatTable message, FlatTable::root(*metadata));
  ASSIGN_OR_RETURN(const auto kind, message.scalar<std::uint8_t>(kArrowMessageKind));
  ASSIGN_OR_RETURN(const FlatTable header, message.table(kArrowMessageHeader));
  ASSIGN_OR_RETURN(const auto size, message.scalar<std::uint64_t>(kArrowMessageBodySize));
  const auto body = slice(bytes, 0, size);
  if (!body) return corrupt("its last batch is cut short");
  bytes.remove_prefix(size);
  return ArrowMessage{kind, {header, *body}};
}

absl::Status check_little_endian(const FlatTable& schema) {
  ASSIGN_OR_RETURN(const auto big_endian, schema.scalar<std::uint16_t>(arrow::kSchemaEndianness));
  return big_endian == 0 ? absl::OkStatus() : corrupt("it is not little-endian");
}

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

}  // namespace

absl::StatusOr<ArrowContents> parse_arrow_file(std::string_view file) {
  ASSIGN_OR_RETURN(const FlatTable footer, arrow_footer(file));
  ASSIGN_OR_RETURN(const FlatTable schema, footer.table(kArrowFooterSchema));
  RETURN_IF_ERROR(check_little_endian(schema));
  ArrowContents contents{.schema = schema};
  if (!footer.has(kArrowFooterBatches)) return contents;
  ASSIGN_OR_RETURN(const auto blocks, footer.structs(kArrowFooterBatches, kArrowBlockBytes));
  std::uint64_t end = 0;
  for (std::size_t at = 0; at < blocks.size(); at += kArrowBlockBytes) {
    const auto position = load<std::uint64_t>(blocks, at);
    const auto length = load<std::uint32_t>(blocks, at + 8);
    const auto body = slice(file, position + length, load<std::uint64_t>(blocks, at + 16));
    if (!slice(file, position, length) || !body) return corrupt("its batch lies outside the file");
    // A small file could then cost any amount of work.
    if (position < end) return corrupt("its %d batches overlap", blocks.size() / kArrowBlockBytes);
    end = position + length + body->size();
    std::string_view framed = file.substr(position, end - position);
    ASSIGN_OR_RETURN(const std::optional<ArrowMessage> message, take_arrow_message(framed));
    if (!message || message->kind != kArrowRecords) return corrupt("its footer points at no batch");
    contents.batches.push_back({message->contents.metadata, *body});
  }
  return contents;
}

absl::StatusOr<ArrowContents> parse_arrow_stream(std::string_view stream) {
  ASSIGN_OR_RETURN(std::optional<ArrowMessage> message, take_arrow_message(stream));
  if (!message || message->kind != kArrowSchema) return corrupt("it does not start with a schema");
  ArrowContents contents{.schema = message->contents.metadata};
  RETURN_IF_ERROR(check_little_endian(contents.schema));
  while (message && !stream.empty()) {
    ASSIGN_OR_RETURN(message, take_arrow_message(stream));
    if (!message || message->kind == kArrowDictionary) continue;
    if (message->kind != kArrowRecords) return corrupt("it has a second schema, or a tensor");
    contents.batches.push_back(message->contents);
  }
  if (!stream.empty()) return corrupt("%d bytes follow the end of its stream", stream.size());
  return contents;
}

}  // namespace tiltyard::core
