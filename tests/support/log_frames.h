// Frames whose contents follow from their place in the log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/uuid.h"
#include "core/log/frame.h"

namespace tiltyard::testing {

inline std::string uuid_at(std::uint64_t offset) { return core::uuid_from(std::to_string(offset)); }

/// `count` records, each with the uuid of its offset.
inline core::FramePtr frame_at(std::uint64_t first_offset, std::size_t count, std::uint64_t version,
                               const std::string& digest = "digest") {
  std::vector<pb::LogRecord> records(count);
  for (std::size_t i = 0; i < count; ++i) {
    records[i].set_uuid(uuid_at(first_offset + i));
    records[i].set_version(version);
    records[i].set_digest(digest);
  }
  records.front().mutable_frame()->set_group("group " + std::to_string(version));
  return std::make_shared<const core::Frame>(
      core::Frame::make(first_offset, /*epoch=*/3, std::move(records)));
}

}  // namespace tiltyard::testing
