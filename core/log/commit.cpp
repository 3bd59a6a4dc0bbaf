#include <limits>
#include <ostream>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/log/wire.h"
#include "tiltyard/commit_log.h"

namespace tiltyard {

absl::StatusOr<std::optional<StoredCommit>> StoredCommit::decode(std::string_view& input,
                                                                 std::uint8_t version) {
  ASSIGN_OR_RETURN(const auto frame, core::view_frame(input, version));
  if (!frame) return std::nullopt;
  input.remove_prefix(frame->bytes.size());
  return StoredCommit{{frame->first_offset, frame->epoch, frame->n, std::string(frame->records())},
                      frame->checksum};
}

absl::StatusOr<std::optional<Commit>> Commit::decode(std::string_view& input,
                                                     std::uint8_t version) {
  ASSIGN_OR_RETURN(auto stored, StoredCommit::decode(input, version));
  return std::optional<Commit>(std::move(stored));
}

absl::StatusOr<std::uint32_t> Commit::write(std::string& out) const {
  if (n == 0) return core::invalid("n: a frame needs at least one record");
  if (records.size() > std::numeric_limits<std::uint32_t>::max()) {
    return core::invalid("records: %d bytes do not fit in a frame", records.size());
  }
  if (tx_range().end < min_tx_offset) return core::invalid("min_tx_offset: the offsets overflow");

  const std::size_t start = out.size();
  const auto len = static_cast<std::uint32_t>(records.size());
  out += core::FramePrefix{kFrameVersion, min_tx_offset, epoch, n, len}.encode();
  out += records;
  const std::uint32_t checksum = core::crc32c(std::string_view(out).substr(start));
  core::append_integer(out, checksum);
  return checksum;
}

Metadata Metadata::of(const Commit& commit) {
  return {commit.tx_range(), commit.encoded_len(), commit.epoch, core::checksum_of(commit)};
}

Metadata Metadata::of(const StoredCommit& commit) {
  return {commit.tx_range(), commit.encoded_len(), commit.epoch, commit.checksum};
}

bool is_checksum_mismatch(const absl::Status& status) {
  return status.GetPayload(core::kChecksumMismatch).has_value();
}

std::ostream& operator<<(std::ostream& out, const OffsetRange& range) {
  return out << absl::StreamFormat("[%d, %d)", range.first, range.end);
}

std::ostream& operator<<(std::ostream& out, const Commit& commit) {
  return out << "Commit" << commit.to_json();
}

std::ostream& operator<<(std::ostream& out, const StoredCommit& commit) {
  return out << "StoredCommit" << commit.to_json();
}

std::ostream& operator<<(std::ostream& out, const Metadata& metadata) {
  return out << "Metadata" << metadata.to_json();
}

}  // namespace tiltyard
