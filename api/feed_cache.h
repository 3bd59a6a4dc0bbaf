// What the feeds of one table have read, held once for all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "core/log/frame.h"
#include "core/table/head.h"

namespace tiltyard::api {

/// A feed's caller may stop asking at any time, and for good. So a feed points only weakly at the
/// frames that it has read ahead, and this keeps those that were used last. Safe on any thread.
class FeedCache {
 public:
  /// Returns an equal frame that it already has, or else `frame`, and keeps that for a while.
  core::FramePtr share(const core::FramePtr& frame);
  /// Returns the state of the same version that another feed holds, or else `state`.
  core::StatePtr share(const core::StatePtr& state);

 private:
  using Frames = std::list<core::FramePtr>;

  void forget(Frames::iterator frame);

  std::mutex mutex_;
  Frames oldest_first_;
  std::map<std::uint64_t, Frames::iterator> by_offset_;
  std::size_t frame_bytes_ = 0;
  std::map<std::uint64_t, std::weak_ptr<const core::TableState>> by_version_;
};

}  // namespace tiltyard::api
