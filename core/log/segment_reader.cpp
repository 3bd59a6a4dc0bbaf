#include <limits>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/log/wire.h"
#include "tiltyard/commit_log.h"

namespace tiltyard {
namespace {

/// Whether `bytes` start like a frame that belongs after a bad one, whose first offset is
/// `bad_offset`. Its offset should be a little higher. Wide damage may have swallowed many frames,
/// though, so it also counts if the input ends after it, or the next frame's offset continues it.
bool looks_like_later_frame(std::string_view bytes, const core::FramePrefix& prefix,
                            std::uint64_t bad_offset) {
  if (prefix.n == 0 || prefix.frame_size() > bytes.size()) return false;
  if (prefix.first_offset > bad_offset &&
      prefix.first_offset - bad_offset <= std::numeric_limits<std::uint16_t>::max()) {
    return true;
  }
  const std::string_view after = bytes.substr(prefix.frame_size());
  return after.size() < sizeof(std::uint64_t) ||
         core::load<std::uint64_t>(after, 0) == prefix.end_offset();
}

/// Whether a sound frame may follow the bad one that `bytes` start with, which would mean damage
/// rather than a torn tail. The bad frame's own length cannot be trusted, so every position is
/// tried.
bool may_hide_sound_frame(std::string_view bytes, std::uint8_t version, std::uint64_t bad_offset) {
  // The budget bounds the bytes that are checksummed, to keep the search linear. Input that
  // exhausts it is no ordinary torn write, and is reported as damage.
  std::size_t budget = (8 * bytes.size()) + core::kMiB;
  for (bytes.remove_prefix(1); const auto prefix = core::FramePrefix::peek(bytes, version);
       bytes.remove_prefix(1)) {
    if (!looks_like_later_frame(bytes, *prefix, bad_offset)) continue;
    if (prefix->frame_size() > budget || core::view_frame(bytes, version).ok()) return true;
    budget -= prefix->frame_size();
  }
  return false;
}

absl::Status check_frame_follows(const Metadata& previous, const Metadata& frame) {
  if (frame.tx_range.first == previous.tx_range.first) {
    return core::corrupt("the log forks: two different frames start at offset %d",
                         frame.tx_range.first);
  }
  if (frame.tx_range.first != previous.tx_range.end) {
    return core::corrupt("the frame starts at offset %d, not %d", frame.tx_range.first,
                         previous.tx_range.end);
  }
  if (frame.epoch < previous.epoch) {
    return core::corrupt("the epoch falls from %d to %d", previous.epoch, frame.epoch);
  }
  return absl::OkStatus();
}

absl::Status damage_at(std::size_t position, const absl::Status& fault) {
  absl::Status damage = core::corrupt("damage at byte %d: %s", position, fault.message());
  fault.ForEachPayload(
      [&](absl::string_view name, const absl::Cord& value) { damage.SetPayload(name, value); });
  return damage;
}

}  // namespace

SegmentReader::SegmentReader(std::string_view bytes, std::uint8_t version)
    : bytes_(bytes), version_(version), position_(core::kSegmentHeader.size()) {}

absl::StatusOr<SegmentReader> SegmentReader::open(std::string_view bytes) {
  if (bytes.size() < core::kSegmentHeader.size() || !bytes.starts_with(core::kSegmentMagic)) {
    return core::corrupt("not a log segment: it does not start with a segment's header");
  }
  const auto version = core::load<std::uint8_t>(bytes, core::kSegmentMagic.size());
  const auto algorithm = core::load<std::uint8_t>(bytes, core::kSegmentMagic.size() + 1);
  if (version > kFrameVersion) return core::unsupported("a log segment of version %d", version);
  if (algorithm != Commit::kChecksumAlgorithm) {
    return core::unsupported("a log segment with checksum algorithm %d", algorithm);
  }
  return SegmentReader(bytes, version);
}

absl::StatusOr<std::optional<StoredCommit>> SegmentReader::next() {
  while (true) {
    std::string_view rest = bytes_.substr(position_);
    auto decoded = StoredCommit::decode(rest, version_);
    if (!decoded.ok() || !decoded->has_value()) {
      RETURN_IF_ERROR(
          end_at_bad_frame(decoded.ok() ? core::corrupt("there is no frame") : decoded.status()));
      return std::nullopt;
    }
    const Metadata frame = Metadata::of(decoded->value());
    const bool repeated = frame == previous_;
    if (previous_ && !repeated) {
      const absl::Status follows = check_frame_follows(*previous_, frame);
      if (!follows.ok()) return damage_at(position_, follows);
    }
    position_ = bytes_.size() - rest.size();
    previous_ = frame;
    if (!repeated) return decoded;
  }
}

absl::Status SegmentReader::end_at_bad_frame(const absl::Status& fault) {
  const std::string_view rest = bytes_.substr(position_);
  if (rest.find_first_not_of('\0') == std::string_view::npos) return absl::OkStatus();
  if (const auto claimed = core::FramePrefix::peek(rest, version_)) {
    const std::uint64_t offset = previous_ ? previous_->tx_range.end : claimed->first_offset;
    if (may_hide_sound_frame(rest, version_, offset)) return damage_at(position_, fault);
  }
  torn_tail_ = {position_, rest.size()};
  return absl::OkStatus();
}

}  // namespace tiltyard
