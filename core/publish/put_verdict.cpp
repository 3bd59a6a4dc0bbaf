#include "core/publish/put_verdict.h"

#include <algorithm>
#include <vector>

namespace tiltyard::core {

PutVerdict verdict_on(const Frame& ours, const LogEvidence& evidence) {
  std::vector<pb::LogMarker> markers = {evidence.tip};
  // The chain goes from before our version to after it, with no frame between.
  bool passed_over = evidence.tip.version() < ours.version() && !evidence.may_hide_frames;
  for (const FramePtr& frame : evidence.frames) {
    const pb::LogMarker& previous = frame->header().previous();
    markers.insert(markers.end(), {previous, frame->marker()});
    passed_over |= previous.version() < ours.version() && ours.version() < frame->version();
  }
  const auto is_ours = [&ours](const pb::LogMarker& marker) {
    return marker.group() == ours.header().group();
  };
  // Another group has our version, or a later one ends too early for our records to precede it.
  const auto leaves_no_room = [&ours](const pb::LogMarker& marker) {
    return marker.version() == ours.version() ||
           (marker.version() > ours.version() && marker.next_offset() <= ours.end_offset());
  };
  if (std::ranges::any_of(markers, is_ours)) return PutVerdict::kCommitted;
  return passed_over || std::ranges::any_of(markers, leaves_no_room) ? PutVerdict::kLost
                                                                     : PutVerdict::kUnknown;
}

}  // namespace tiltyard::core
