#include "core/log/frame.h"

#include <algorithm>
#include <array>
#include <utility>

#include <google/protobuf/io/coded_stream.h>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/log/wire.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kMaxRecordLengthBytes = 5;

void append_delimited_record(std::string& bytes, const pb::LogRecord& record) {
  const std::string encoded = encode(record);
  std::array<std::uint8_t, kMaxRecordLengthBytes> length{};
  auto* end = google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
      static_cast<std::uint32_t>(encoded.size()), length.data());
  bytes.append(length.data(), end);
  bytes += encoded;
}

absl::Status check_frame_header(const pb::LogRecord& first) {
  const std::uint32_t format = first.frame().format_version();
  if (format == 0) return corrupt("the frame's first record has no header");
  if (format > kLogFormatVersion) {
    return unsupported("log format %d, which a later release of tiltyard wrote", format);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string_view> take_record(std::string_view& records) {
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const std::uint8_t*>(records.data()),
      static_cast<int>(std::min(records.size(), kMaxRecordLengthBytes)));
  std::uint64_t size = 0;
  if (!stream.ReadVarint64(&size)) return corrupt("a log record has no length");
  const std::string_view rest = records.substr(static_cast<std::size_t>(stream.CurrentPosition()));
  if (size > rest.size()) return corrupt("a log record runs past the end of its frame");
  records = rest.substr(size);
  return rest.substr(0, size);
}

Frame Frame::make(std::uint64_t first_offset, std::uint64_t epoch,
                  std::vector<pb::LogRecord> records) {
  INVARIANT(!records.empty() && records.size() <= kMaxFrameRecords && records.front().has_frame());
  records.front().mutable_frame()->set_format_version(kLogFormatVersion);
  Commit commit{first_offset, epoch, static_cast<std::uint16_t>(records.size())};
  for (const auto& record : records) append_delimited_record(commit.records, record);

  Frame frame{first_offset, epoch, std::move(records)};
  frame.bytes.reserve(commit.encoded_len());
  const bool written = commit.write(frame.bytes).ok();
  INVARIANT(written);
  return frame;
}

absl::StatusOr<Frame> Frame::parse(std::string_view bytes) {
  ASSIGN_OR_RETURN(const FrameView view, expect_frame(bytes));
  if (view.end_offset() > kMaxLogCounter || view.epoch > kMaxLogCounter)
    return corrupt("the frame's offset or epoch is impossibly high");
  Frame frame{view.first_offset, view.epoch, {}, std::string(view.bytes)};
  std::string_view rest = view.records();
  frame.records.reserve(std::min<std::size_t>(view.n, rest.size()));
  while (frame.records.size() < view.n) {
    const std::uint64_t offset = frame.end_offset();
    ASSIGN_OR_RETURN(const std::string_view encoded, take_record(rest));
    pb::LogRecord& record = frame.records.emplace_back();
    if (!decode(encoded, record)) return corrupt("the record at offset %d does not decode", offset);
    if (offset == frame.first_offset) RETURN_IF_ERROR(check_frame_header(record));
    if (record.version() != frame.version()) {
      return corrupt("the record at offset %d is not of its frame's version", offset);
    }
  }
  if (!rest.empty()) return corrupt("the frame has %d bytes after its last record", rest.size());
  return frame;
}

std::uint32_t Frame::checksum() const {
  return load<std::uint32_t>(bytes, bytes.size() - Commit::kChecksumLen);
}

pb::LogMarker Frame::marker() const {
  pb::LogMarker marker;
  marker.set_version(version());
  marker.set_group(header().group());
  marker.set_next_offset(end_offset());
  marker.set_epoch(epoch);
  return marker;
}

}  // namespace tiltyard::core
