#include "core/repair/parting.h"

#include <algorithm>
#include <utility>

namespace tiltyard::core {
namespace {

/// The end of the log before `version` was made, as far as the version itself tells.
const pb::LogMarker& marker_before(const StoredVersion& version) {
  return version.frame ? version.frame->header().previous() : version.marker;
}

}  // namespace

PartingFinder::PartingFinder(const ArchiveSurvey& archive, std::uint64_t head) : head_(head) {
  for (const FrameSummary& frame : archive.frames()) frames_.emplace(frame.version, frame);
  wanted_ = frames_.empty() ? 0 : head;
  differs_ = !frames_.empty() && frames_.rbegin()->first > head;
  for (const auto& [name, segment] : archive.damaged) differs_ |= name.last_version > head;
}

void PartingFinder::add(const VersionPtr& version) {
  const std::uint64_t number = std::exchange(wanted_, 0);
  if (!version || (lowest_ && !lowest_->follows(*version))) {
    if (lowest_) end_above(version);
    return;
  }
  lowest_ = version;
  if (version->frame && has_frame(version->marker)) return;
  differs_ |= frames_.contains(number);
  // What lies below a version that resets the marker may be a stray, and so proves nothing.
  if (!version->link().resets_marker) wanted_ = number - 1;
}

void PartingFinder::end_above(const VersionPtr& below) {
  const pb::LogMarker& inherited = marker_before(*lowest_);
  if (!frames_.contains(lowest_->number() - 1) || inherited.version() + 1 == lowest_->number())
    return;
  // The table's version does not follow the archive's frame. Damage to its marker explains that if
  // the frame's manifest is there, or if no log ever had that marker.
  const auto contradicts = [&](const auto& frame) { return frame.second.contradicts(inherited); };
  marker_is_lost_ = below && below->frame && has_frame(below->marker);
  differs_ |= !marker_is_lost_ && std::ranges::none_of(frames_, contradicts);
}

std::optional<Parting> PartingFinder::parting() const {
  if (!differs_) return std::nullopt;
  if (!lowest_) return Parting{head_ + 1, head_ + 1};
  const std::uint64_t lowest = lowest_->number();
  if (lowest_->frame && has_frame(lowest_->marker)) return Parting{lowest + 1, lowest + 1};
  if (lowest_->link().resets_marker) return Parting{lowest, lowest};
  // The version before cannot have a frame that this one does not follow. Further down, a Restore
  // that cleanup has removed may have rolled the marker back over real frames.
  const std::uint64_t first = marker_before(*lowest_).version() + 1;
  return Parting{first, std::max(first, lowest - 1)};
}

bool PartingFinder::has_frame(const pb::LogMarker& marker) const {
  const auto [first, end] = frames_.equal_range(marker.version());
  return std::any_of(first, end,
                     [&](const auto& frame) { return !frame.second.contradicts(marker); });
}

}  // namespace tiltyard::core
