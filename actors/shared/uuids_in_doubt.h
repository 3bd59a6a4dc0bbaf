// The uuids in the one manifest that has been sent, and may or may not land.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/log/frame.h"

namespace tiltyard::actors {

/// The log writer sets it. Safe on any thread.
class UuidsInDoubt {
 public:
  void set(core::FramePtr frame) {
    const std::scoped_lock lock(mutex_);
    uuids_.reset();
    std::swap(frame_, frame);
  }

  void clear() { set(nullptr); }

  /// The table has failed for good, so submitting a uuid again will never settle it.
  void make_final() { is_final_ = true; }
  bool is_final() const { return is_final_; }

  bool contains(const std::string& uuid) const {
    const std::scoped_lock lock(mutex_);
    if (!frame_) return false;
    if (!uuids_) {
      uuids_.emplace();
      for (const pb::LogRecord& record : frame_->records) uuids_->insert(record.uuid());
    }
    return uuids_->contains(uuid);
  }

 private:
  std::atomic<bool> is_final_ = false;
  mutable std::mutex mutex_;
  core::FramePtr frame_;
  /// Points into the frame. Only failures ask, so it is not made until one does.
  mutable std::optional<absl::flat_hash_set<absl::string_view>> uuids_;
};

}  // namespace tiltyard::actors
