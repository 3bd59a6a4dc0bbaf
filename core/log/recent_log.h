// The newest frames of the log, kept in memory until the archive is known to have them.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "core/log/frame.h"
#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// The outcome and the digest of a committed submission, with which a resubmission is answered.
struct Receipt {
  static Receipt of(const pb::LogRecord& record, std::uint64_t offset, std::uint64_t epoch);

  Outcome outcome;
  std::string digest;
};

class RecentLog {
 public:
  /// Frames come in order, perhaps with gaps.
  void add(FramePtr frame);
  void drop_oldest();

  const std::deque<FramePtr>& frames() const { return frames_; }
  std::optional<Receipt> find(const std::string& uuid) const;
  /// Null if it is not here.
  FramePtr frame_of_version(std::uint64_t version) const;

 private:
  struct Place {
    const Frame* frame;
    std::size_t index;
  };

  std::deque<FramePtr> frames_;
  absl::flat_hash_map<absl::string_view, Place> by_uuid_;  // Keys point into the frames.
};

}  // namespace tiltyard::core
