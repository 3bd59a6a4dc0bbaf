#include "core/log/segment_set.h"

#include <algorithm>

#include "core/base/invariant.h"
#include "core/base/status.h"
#include "core/log/segment_index.h"

namespace tiltyard::core {
namespace {

using SegmentRun = std::span<const SegmentName>;

/// Bounds the files that one merge reads together.
constexpr std::size_t kMaxMergedSegments = 64;

int size_class_of(const SegmentName& segment, const ArchiveTuning& tuning) {
  int size_class = 0;
  for (auto units = segment.size / std::max<std::size_t>(tuning.small_segment_bytes, 1); units > 0;
       units /= tuning.merge_width) {
    ++size_class;
  }
  return size_class;
}

bool is_full_segment(std::uint64_t size, const ArchiveTuning& tuning) {
  return size > tuning.max_segment_bytes / 2;
}

/// As many segments from the front of `run` as fit in one. None, unless they number at least
/// `enough` or would make a full segment.
SegmentRun mergeable_front(SegmentRun run, std::size_t enough, const ArchiveTuning& tuning) {
  std::size_t count = 0;
  std::uint64_t size = 0;
  while (count < std::min(run.size(), kMaxMergedSegments) &&
         size + run[count].size <= tuning.max_segment_bytes) {
    size += run[count++].size;
  }
  const bool worthwhile =
      count >= std::min(enough, kMaxMergedSegments) || is_full_segment(size, tuning);
  return worthwhile ? run.first(count) : SegmentRun();
}

/// The segments of the first tier of `run` that is worth merging, or none. A tier ends with the
/// last remaining segment of the highest size class. It includes any smaller segments before that
/// one, since otherwise a mix of sizes would never have enough neighbours of one class.
SegmentRun mergeable_tier(SegmentRun run, const ArchiveTuning& tuning) {
  while (!run.empty()) {
    std::size_t last = 0;
    for (std::size_t i = 1; i < run.size(); ++i) {
      if (size_class_of(run[i], tuning) >= size_class_of(run[last], tuning)) last = i;
    }
    const SegmentRun merge = mergeable_front(run.first(last + 1), tuning.merge_width, tuning);
    if (!merge.empty()) return merge;
    run = run.subspan(last + 1);
  }
  return {};
}

/// How many segments at the front of `live` are not full and have no gap between them.
std::size_t unfilled_run_length(SegmentRun live, const ArchiveTuning& tuning) {
  std::size_t count = 0;
  while (count < live.size() && !is_full_segment(live[count].size, tuning) &&
         (count == 0 || live[count].first <= live[count - 1].end)) {
    ++count;
  }
  return count;
}

}  // namespace

absl::StatusOr<SegmentSet> SegmentSet::of(std::vector<SegmentName> names) {
  // Sort by first offset, and among equals put the longest first.
  std::ranges::sort(names, [](const SegmentName& a, const SegmentName& b) {
    return a.first != b.first ? a.first < b.first : b < a;
  });
  names.erase(std::ranges::unique(names).begin(), names.end());
  SegmentSet set;
  for (const SegmentName& name : names) {
    SegmentName& other = set.boundaries_.try_emplace(name.end, name).first->second;
    if (other.checksum != name.checksum || (other.first == name.first && other != name)) {
      return about(other.path() + " and " + name.path(), forked_at(name.end - 1));
    }
    other = name;
    if (!set.live_.empty() && name.end <= set.live_.back().end) {
      set.superseded_.push_back(name);
      continue;
    }
    set.live_.push_back(name);
    if (set.ranges_.empty() || set.ranges_.back().end < name.first) {
      set.ranges_.push_back({name.first});
    }
    set.ranges_.back().end = name.end;
  }
  for (const SegmentName& name : names) set.boundaries_.try_emplace(name.first, name);
  return set;
}

bool SegmentSet::covers(std::span<const OffsetRange> ranges) const {
  return std::ranges::all_of(ranges, [&](const OffsetRange& wanted) {
    const auto held = std::ranges::lower_bound(ranges_, wanted.end, {}, &OffsetRange::end);
    return held != ranges_.end() && held->first <= wanted.first;
  });
}

bool SegmentSet::supersedes(const SegmentName& name) const {
  const SegmentName* holder = reaching(name.end - 1);
  return holder != nullptr && holder->supersedes(name);
}

const SegmentName* SegmentSet::reaching(std::uint64_t offset) const {
  const auto found = std::ranges::upper_bound(live_, offset, {}, &SegmentName::end);
  return found == live_.end() ? nullptr : &*found;
}

const SegmentName* SegmentSet::reaching_version(std::uint64_t version) const {
  const auto found = std::ranges::lower_bound(live_, version, {}, &SegmentName::last_version);
  return found == live_.end() ? nullptr : &*found;
}

std::size_t SegmentSet::start_of_newest(std::size_t filter_bytes) const {
  std::size_t start = live_.size();
  for (std::uint64_t taken = 0; start > 0; --start) {
    taken += SegmentIndex(live_[start - 1]).all_filters().size;
    if (taken > filter_bytes) break;
  }
  return start;
}

std::size_t SegmentSet::count_settled(const ArchiveTuning& tuning) const {
  std::size_t count = live_.size();
  while (count > 0 && !is_full_segment(live_[count - 1].size, tuning)) --count;
  return count;
}

absl::Status SegmentSet::check_agrees(const FrameView& frame) const {
  const auto next = boundaries_.upper_bound(frame.first_offset);
  if (next == boundaries_.end()) return absl::OkStatus();
  const auto& [boundary, name] = *next;
  const bool splits_frame = boundary < frame.end_offset();
  const bool ends_otherwise = name.end == frame.end_offset() && name.checksum != frame.checksum;
  if (splits_frame || ends_otherwise) return about(name.path(), forked_at(frame.first_offset));
  return absl::OkStatus();
}

std::vector<SegmentName> SegmentSet::plan_merge(const ArchiveTuning& tuning) const {
  INVARIANT(tuning.merge_width >= 2);
  if (!superseded_.empty()) return plan_absorbing(tuning);
  for (SegmentRun rest = live_; !rest.empty();) {
    const SegmentRun run = rest.first(unfilled_run_length(rest, tuning));
    rest = rest.subspan(std::max<std::size_t>(run.size(), 1));
    // Only the newest run gains segments, so only there is it worth waiting for a tier to fill.
    const SegmentRun merge =
        rest.empty() ? mergeable_tier(run, tuning) : mergeable_front(run, 2, tuning);
    if (!merge.empty()) return {merge.begin(), merge.end()};
  }
  return {};
}

/// Plans to remove superseded segments, which a crash or a race left behind. They are merged into
/// the segment that contains them, because a merge compares their frames before it removes
/// anything.
std::vector<SegmentName> SegmentSet::plan_absorbing(const ArchiveTuning& tuning) const {
  const SegmentName* holder = reaching(superseded_.front().end - 1);
  INVARIANT(holder != nullptr);
  std::vector<SegmentName> merge = {*holder};
  std::uint64_t size = 0;
  for (const SegmentName& name : superseded_) {
    if (merge.size() == kMaxMergedSegments || size > tuning.max_segment_bytes) break;
    if (!merge.front().supersedes(name)) continue;
    merge.push_back(name);
    size += name.size;
  }
  return merge;
}

}  // namespace tiltyard::core
