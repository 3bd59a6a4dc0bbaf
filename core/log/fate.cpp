#include "core/log/fate.h"

#include <algorithm>
#include <vector>

namespace tiltyard::core {

Fate fate_of(const Frame& ours, const LogEvidence& evidence) {
  std::vector<pb::LogMarker> markers = {evidence.tip};
  bool passed_over = evidence.tip.version() < ours.version() && !evidence.may_hide_frames;
  for (const FramePtr& frame : evidence.frames) {
    const pb::LogMarker& previous = frame->header().previous();
    markers.insert(markers.end(), {previous, frame->marker()});
    passed_over |= previous.version() < ours.version() && ours.version() < frame->version();
  }
  const auto is_ours = [&ours](const pb::LogMarker& marker) {
    return marker.group() == ours.header().group();
  };
  const auto leaves_no_room = [&ours](const pb::LogMarker& marker) {
    return marker.version() == ours.version() ||
           (marker.version() > ours.version() && marker.next_offset() <= ours.end_offset());
  };
  if (std::ranges::any_of(markers, is_ours)) return Fate::kCommitted;
  return passed_over || std::ranges::any_of(markers, leaves_no_room) ? Fate::kLost : Fate::kUnknown;
}

}  // namespace tiltyard::core
