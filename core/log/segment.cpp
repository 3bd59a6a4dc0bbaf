#include "core/log/segment.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "core/base/bytes.h"
#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/log/frame.h"

namespace tiltyard::core {
namespace {

constexpr const char* kSegmentSuffix = ".log";
/// The suffix includes the index's format version, so that releases with different formats never
/// replace each other's files.
constexpr const char* kSegmentIndexSuffix = ".index1";

std::string segment_file_name(const SegmentName& name, const char* suffix) {
  return absl::StrFormat("%020d-%020d-%d-%d-%08x%s", name.first, name.end, name.last_version,
                         name.size, name.checksum, suffix);
}

std::optional<SegmentName> parse_segment_file_name(std::string_view text, const char* suffix) {
  const char* at = text.data();
  const char* const end = text.data() + text.size();
  const auto take = [&](auto& field, int base) {
    at = std::from_chars(at, end, field, base).ptr;
    if (at != end) ++at;
  };
  SegmentName name;
  for (auto* field : {&name.first, &name.end, &name.last_version, &name.size}) take(*field, 10);
  take(name.checksum, 16);
  // Formatting the name again catches any field that did not parse. The sizes must be plausible
  // too: every record takes at least a byte, and the index holds 32-bit counts.
  if (segment_file_name(name, suffix) != text || name.first >= name.end ||
      name.end - name.first > name.size || name.size > std::numeric_limits<std::uint32_t>::max()) {
    return std::nullopt;
  }
  return name;
}

absl::Status segment_damage(std::size_t position, const absl::Status& fault) {
  return about(absl::StrFormat("damage at byte %d", position), fault);
}

}  // namespace

std::optional<SegmentName> SegmentName::parse(std::string_view file_name) {
  return parse_segment_file_name(file_name, kSegmentSuffix);
}

std::optional<SegmentName> SegmentName::parse_index(std::string_view file_name) {
  return parse_segment_file_name(file_name, kSegmentIndexSuffix);
}

std::string SegmentName::path() const {
  return absl::StrFormat("%s/%s", kLogFolder, segment_file_name(*this, kSegmentSuffix));
}

std::string SegmentName::index_path() const {
  return absl::StrFormat("%s/%s", kLogFolder, segment_file_name(*this, kSegmentIndexSuffix));
}

absl::Status take_record_key(std::string_view& records, pb::LogRecordKey& key) {
  ASSIGN_OR_RETURN(const std::string_view encoded, take_record(records));
  return decode(encoded, key) ? absl::OkStatus() : corrupt("a log record does not decode");
}

absl::StatusOr<SegmentName> name_segment(std::span<const FrameView> frames) {
  INVARIANT(!frames.empty());
  std::size_t size = kSegmentHeader.size();
  std::uint64_t next = frames.front().first_offset;
  for (const FrameView& frame : frames) {
    // The name claims every offset from the first to the end, so a gap would pass for archived.
    INVARIANT(frame.first_offset == next);
    next = frame.end_offset();
    size += frame.bytes.size();
  }
  pb::LogRecordKey last;
  std::string_view records = frames.back().records();
  RETURN_IF_ERROR(take_record_key(records, last));
  return SegmentName{frames.front().first_offset, frames.back().end_offset(), last.version(), size,
                     frames.back().checksum};
}

absl::StatusOr<Segment> encode_segment(std::span<const FrameView> frames) {
  Segment segment;
  ASSIGN_OR_RETURN(segment.name, name_segment(frames));
  segment.bytes.reserve(segment.name.size);
  segment.bytes += kSegmentHeader;
  for (const FrameView& frame : frames) segment.bytes += frame.bytes;
  return segment;
}

std::optional<SegmentName> name_concatenation(std::span<const SegmentName> parts) {
  INVARIANT(!parts.empty());
  SegmentName whole = parts.front();
  for (const SegmentName& part : parts.subspan(1)) {
    if (part.first != whole.end) return std::nullopt;
    whole = {whole.first, part.end, part.last_version,
             whole.size + part.size - kSegmentHeader.size(), part.checksum};
  }
  return whole;
}

absl::StatusOr<std::vector<FrameView>> split_frames(std::string_view bytes, std::size_t position,
                                                    OffsetRange offsets) {
  std::vector<FrameView> frames;
  for (std::uint64_t next = offsets.first; !bytes.empty() || next != offsets.end;) {
    const auto frame = expect_frame(bytes);
    if (!frame.ok()) return segment_damage(position, frame.status());
    if (frame->first_offset != next || frame->end_offset() > offsets.end) {
      return segment_damage(position, corrupt("a frame of offsets %d to %d does not belong here",
                                              frame->first_offset, frame->end_offset() - 1));
    }
    next = frame->end_offset();
    position += frame->bytes.size();
    bytes.remove_prefix(frame->bytes.size());
    frames.push_back(*frame);
  }
  return frames;
}

absl::StatusOr<std::vector<FrameView>> split_segment(const SegmentName& name,
                                                     std::string_view bytes) {
  // A later layout will have other names, so under this name any other header is damage.
  if (!bytes.starts_with(kSegmentHeader)) return segment_damage(0, corrupt("a wrong header"));
  ASSIGN_OR_RETURN(auto frames, split_frames(bytes.substr(kSegmentHeader.size()),
                                             kSegmentHeader.size(), {name.first, name.end}));
  if (bytes.size() != name.size || frames.back().checksum != name.checksum) {
    return corrupt("the segment's frames are not those that its name gives");
  }
  return frames;
}

absl::StatusOr<std::optional<Segment>> salvage_segment(const SegmentName& name,
                                                       std::string_view bytes) {
  if (kSegmentHeader.starts_with(bytes)) return std::nullopt;
  ASSIGN_OR_RETURN(auto reader, SegmentReader::open(bytes));
  OffsetRange whole{name.first, name.first};
  while (true) {
    ASSIGN_OR_RETURN(const auto commit, reader.next());
    if (!commit) break;
    whole.end = commit->tx_range().end;
  }
  const std::size_t start = kSegmentHeader.size();
  ASSIGN_OR_RETURN(const auto frames,
                   split_frames(bytes.substr(start, reader.position() - start), start, whole));
  if (frames.empty()) return std::nullopt;
  return encode_segment(frames);
}

absl::Status extend_frames(std::vector<FrameView>& frames, std::span<const FrameView> more) {
  for (const FrameView& frame : more) {
    if (frames.empty() || frame.first_offset >= frames.back().end_offset()) {
      INVARIANT(frames.empty() || frame.first_offset == frames.back().end_offset());
      frames.push_back(frame);
      continue;
    }
    const auto held =
        std::ranges::upper_bound(frames, frame.first_offset, {}, &FrameView::end_offset);
    if (held->bytes != frame.bytes) return forked_at(frame.first_offset);
  }
  return absl::OkStatus();
}

absl::Status forked_at(std::uint64_t offset) {
  return corrupt("the log forks: there are two different frames at offset %d", offset);
}

}  // namespace tiltyard::core
