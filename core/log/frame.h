// A frame of the commit log, with its records decoded.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/log.pb.h"

namespace tiltyard::core {

inline constexpr std::uint32_t kLogFormatVersion = 1;
inline constexpr std::size_t kMaxFrameRecords = 65'535;
/// No log gets this far, so a greater offset or epoch is damage. Counting on from one cannot wrap.
inline constexpr std::uint64_t kMaxLogCounter = std::uint64_t{1} << 63;

/// The log entry of one version: a `Commit` whose records are `pb::LogRecord`s.
struct Frame {
  /// `records` is not empty, and its first has the header, whose format version is set here.
  static Frame make(std::uint64_t first_offset, std::uint64_t epoch,
                    std::vector<pb::LogRecord> records);
  /// Reads the frame at the front of `bytes`. Safe on any input: what is not a whole, sound frame
  /// is DataLoss, and a sound frame of a later format is Unimplemented.
  static absl::StatusOr<Frame> parse(std::string_view bytes);

  std::uint64_t end_offset() const { return first_offset + records.size(); }
  std::uint64_t version() const { return records.front().version(); }
  const pb::FrameHeader& header() const { return records.front().frame(); }
  std::uint32_t checksum() const;
  /// The end of the log once this frame is in it.
  pb::LogMarker marker() const;

  std::uint64_t first_offset = 0;
  std::uint64_t epoch = 0;
  std::vector<pb::LogRecord> records;
  /// The encoded `Commit`.
  std::string bytes;
};

using FramePtr = std::shared_ptr<const Frame>;

/// Takes one encoded `pb::LogRecord`, without its length, off the front of a frame's records.
absl::StatusOr<std::string_view> take_record(std::string_view& records);

}  // namespace tiltyard::core
