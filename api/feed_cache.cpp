#include "api/feed_cache.h"

#include "core/base/limits.h"

namespace tiltyard::api {
namespace {

/// As they are stored. Frames of small records take about ten times that once parsed.
constexpr std::size_t kMaxCachedFrameBytes = 4 * core::kMiB;
/// However large they are, so that a few feeds do not read their frames again for each event.
constexpr std::size_t kFewestCachedFrames = 8;

}  // namespace

core::FramePtr FeedCache::share(const core::FramePtr& frame) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = by_offset_.find(frame->first_offset); known != by_offset_.end()) {
    const Frames::iterator kept = known->second;
    if (*kept == frame || (*kept)->bytes == frame->bytes) {
      oldest_first_.splice(oldest_first_.end(), oldest_first_, kept);
      return *kept;
    }
    forget(kept);
  }
  by_offset_[frame->first_offset] = oldest_first_.insert(oldest_first_.end(), frame);
  frame_bytes_ += frame->bytes.size();
  while (frame_bytes_ > kMaxCachedFrameBytes && oldest_first_.size() > kFewestCachedFrames)
    forget(oldest_first_.begin());
  return frame;
}

core::StatePtr FeedCache::share(const core::StatePtr& state) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_version_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const core::TableState>& known = by_version_[state->version().number];
  if (core::StatePtr held = known.lock(); held && held->version() == state->version()) return held;
  known = state;
  return state;
}

void FeedCache::forget(Frames::iterator frame) {
  frame_bytes_ -= (*frame)->bytes.size();
  by_offset_.erase((*frame)->first_offset);
  oldest_first_.erase(frame);
}

}  // namespace tiltyard::api
