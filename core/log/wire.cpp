#include "core/log/wire.h"

#include <algorithm>

#include <absl/strings/cord.h>
#include <isa-l/crc.h>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), 1024 * kMiB);  // The library takes an int.
    // ISA-L only reads the buffer, although it takes a pointer to non-const.
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(size), state);
    bytes.remove_prefix(size);
  }
  return ~state;
}

std::optional<FramePrefix> FramePrefix::peek(std::string_view bytes, std::uint8_t version) {
  const std::size_t size = size_in(version);
  if (bytes.size() < size) return std::nullopt;
  return FramePrefix{
      .version = version,
      .first_offset = load<std::uint64_t>(bytes, 0),
      .epoch = version == 0 ? Commit::kDefaultEpoch : load<std::uint64_t>(bytes, 8),
      .n = load<std::uint16_t>(bytes, size - 6),
      .len = load<std::uint32_t>(bytes, size - 4),
  };
}

std::string FramePrefix::encode() const {
  std::string bytes;
  append_integer(bytes, first_offset);
  if (version != 0) append_integer(bytes, epoch);
  append_integer(bytes, n);
  append_integer(bytes, len);
  return bytes;
}

absl::StatusOr<std::optional<FrameView>> view_frame(std::string_view bytes, std::uint8_t version) {
  if (version > kFrameVersion) return unsupported("log frames of version %d", version);
  const auto prefix = FramePrefix::peek(bytes, version);
  if (!prefix || bytes.find_first_not_of('\0') >= FramePrefix::size_in(version)) {
    return std::nullopt;
  }
  if (prefix->frame_size() > bytes.size()) {
    return absl::OutOfRangeError(absl::StrFormat("the frame is cut short: it has %d of %d bytes",
                                                 bytes.size(), prefix->frame_size()));
  }
  const std::size_t checked = prefix->frame_size() - Commit::kChecksumLen;
  const auto stored = load<std::uint32_t>(bytes, checked);
  if (const std::uint32_t actual = crc32c(bytes.substr(0, checked)); actual != stored) {
    absl::Status mismatch =
        corrupt("checksum mismatch: the frame says %08x, and its bytes give %08x", stored, actual);
    mismatch.SetPayload(kChecksumMismatch, absl::Cord());
    return mismatch;
  }
  if (prefix->end_offset() < prefix->first_offset) return corrupt("the frame's offsets overflow");
  return FrameView{*prefix, bytes.substr(0, prefix->frame_size()), stored};
}

absl::StatusOr<FrameView> expect_frame(std::string_view bytes) {
  const auto view = view_frame(bytes);
  if (!view.ok()) return absl::DataLossError(view.status().message());
  const std::optional<FrameView>& frame = *view;
  if (!frame || frame->n == 0) return corrupt("there is no frame");
  return *frame;
}

std::uint32_t checksum_of(const Commit& commit, std::uint8_t version) {
  const FramePrefix prefix{version, commit.min_tx_offset, commit.epoch, commit.n,
                           static_cast<std::uint32_t>(commit.records.size())};
  return crc32c(commit.records, crc32c(prefix.encode()));
}

}  // namespace tiltyard::core
