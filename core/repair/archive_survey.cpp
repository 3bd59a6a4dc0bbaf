#include "core/repair/archive_survey.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"

namespace tiltyard::core {

FrameSummary FrameSummary::of(const Frame& frame) {
  return {.offsets = {frame.first_offset, frame.end_offset()},
          .version = frame.version(),
          .previous_version = frame.header().previous().version(),
          .marker_hash = hash64(encode(frame.marker())),
          .checksum = frame.checksum()};
}

bool FrameSummary::contradicts(const pb::LogMarker& marker) const {
  if (marker.version() == version) return hash64(encode(marker)) != marker_hash;
  return marker.next_offset() == offsets.end ||
         (marker.version() > version && marker.next_offset() < offsets.end);
}

void add_change_files(const Frame& frame, ChangeFiles& files) {
  for (std::uint64_t offset = frame.first_offset; const pb::LogRecord& record : frame.records) {
    if (record.has_applied_file()) files[record.applied_file()] = {offset, frame.version()};
    ++offset;
  }
}

absl::Status ArchiveSurvey::add_sound(const SegmentName& name, std::string_view bytes) {
  ASSIGN_OR_RETURN(const auto views, split_segment(name, bytes.substr(0, name.size)));
  Sound segment;
  for (const FrameView& view : views) {
    ASSIGN_OR_RETURN(const Frame frame, Frame::parse(view.bytes));
    if (segment.frames.empty()) segment.before = frame.header().previous();
    segment.after = frame.marker();
    segment.frames.push_back(FrameSummary::of(frame));
    add_change_files(frame, segment.change_files);
  }
  if (segment.after.version() != name.last_version)
    return corrupt("its last frame is not of the version that its name gives");
  sound[name] = std::move(segment);
  return absl::OkStatus();
}

absl::Status ArchiveSurvey::add_damaged(const SegmentName& name, std::string_view bytes,
                                        std::string_view index) {
  ASSIGN_OR_RETURN(Salvage salvage, salvage_frames(name, bytes));
  sound.erase(name);
  damaged[name] = {std::move(salvage), SegmentIndex(name).traces(index)};
  return absl::OkStatus();
}

void ArchiveSurvey::disown(const Parting& at) {
  parting = at;
  for (auto& [name, segment] : damaged) {
    std::erase_if(segment.salvage.frames, [&](const FramePtr& frame) {
      if (frame->version() >= at.first_version) disowned.emplace(frame->version(), frame);
      return frame->version() >= at.first_version;
    });
  }
}

std::vector<FrameSummary> ArchiveSurvey::frames() const {
  std::vector<FrameSummary> frames;
  for (const auto& [name, segment] : sound)
    frames.insert(frames.end(), segment.frames.begin(), segment.frames.end());
  for (const auto& [name, segment] : damaged) {
    for (const FramePtr& frame : segment.salvage.frames) frames.push_back(FrameSummary::of(*frame));
  }
  std::ranges::sort(frames, {}, [](const FrameSummary& frame) { return frame.offsets.first; });
  return frames;
}

std::vector<OffsetRange> ArchiveSurvey::forks() const {
  std::vector<OffsetRange> forks;
  FrameSummary furthest;
  for (const FrameSummary& frame : frames()) {
    if (overlap(frame.offsets, furthest.offsets) && frame != furthest)
      forks.push_back({frame.offsets.first, std::min(frame.offsets.end, furthest.offsets.end)});
    if (frame.offsets.end > furthest.offsets.end) furthest = frame;
  }
  return forks;
}

}  // namespace tiltyard::core
