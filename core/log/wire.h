// The bytes of frames and segments, as views: nothing here copies a record.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tiltyard/commit_log.h"

namespace tiltyard::core {

inline constexpr std::string_view kSegmentMagic = "(ds)^2";
/// The magic, the frames' version, the checksum algorithm and two zeros.
inline constexpr std::string_view kSegmentHeader{"(ds)^2\x01\x00\x00\x00", 10};

/// The payload that marks a status as a checksum mismatch.
inline constexpr const char* kChecksumMismatch = "tiltyard.ChecksumMismatch";

/// `before` is the checksum of the bytes that come before these.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);

/// What comes before a frame's records.
struct FramePrefix {
  static std::size_t size_in(std::uint8_t version) { return version == 0 ? 14 : 22; }
  /// Nothing if `bytes` are too few. The fields are not checked.
  static std::optional<FramePrefix> peek(std::string_view bytes,
                                         std::uint8_t version = kFrameVersion);

  std::uint64_t end_offset() const { return first_offset + n; }
  std::size_t frame_size() const { return size_in(version) + len + Commit::kChecksumLen; }
  std::string encode() const;

  std::uint8_t version = kFrameVersion;
  std::uint64_t first_offset = 0;
  std::uint64_t epoch = 0;
  std::uint16_t n = 0;
  std::uint32_t len = 0;
};

/// A frame that has passed its checksum.
struct FrameView : FramePrefix {
  std::string_view records() const { return bytes.substr(size_in(version), len); }

  std::string_view bytes;
  std::uint32_t checksum = 0;
};

/// The frame at the front of `bytes`, with the results of `Commit::decode`.
absl::StatusOr<std::optional<FrameView>> view_frame(std::string_view bytes,
                                                    std::uint8_t version = kFrameVersion);
/// The frame at the front of `bytes`, where there must be one: anything else is DataLoss.
absl::StatusOr<FrameView> expect_frame(std::string_view bytes);

/// The checksum that `commit` has in the given version's layout.
std::uint32_t checksum_of(const Commit& commit, std::uint8_t version = kFrameVersion);

}  // namespace tiltyard::core
