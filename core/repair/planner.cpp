#include "core/repair/planner.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <utility>

#include <absl/strings/str_split.h>

#include "core/base/status.h"
#include "core/manifest/version_encoding.h"

namespace tiltyard::core {
namespace {

OffsetRange offsets_of(const Frame& frame) { return {frame.first_offset, frame.end_offset()}; }

void add_traces(const Frame& frame, std::vector<UuidTrace>& traces) {
  for (const pb::LogRecord& record : frame.records) traces.push_back(UuidTrace::of(record.uuid()));
}

/// The uuids of a version's members, which its Lance transaction repeats.
std::vector<std::string> members_of(const ManifestFile& file) {
  if (!file.transaction) return {};
  const auto& properties = file.transaction->transaction_properties();
  const auto members = properties.find(kMembersProperty);
  if (members == properties.end()) return {};
  return absl::StrSplit(members->second, ' ');
}

}  // namespace

RepairPlanner::RepairPlanner(const ArchiveSurvey& archive) : archive_(&archive) {
  for (const auto& [name, segment] : archive.sound) {
    for (const FrameSummary& frame : segment.frames) held_.emplace(frame.offsets.first, frame);
  }
  const std::vector<OffsetRange> forks = archive.forks();
  for (const auto& [name, segment] : archive.damaged) {
    for (const FramePtr& frame : segment.salvage.frames) {
      const auto is_at_frame = std::bind_front(overlap, offsets_of(*frame));
      const bool trusted = !segment.salvage.misnamed && std::ranges::none_of(forks, is_at_frame);
      found_.push_back({.frame = frame, .trusted = trusted});
    }
    add_remains(segment.salvage.remains, /*trusted=*/!segment.salvage.misnamed);
    placed_uuids_.insert(segment.indexed.begin(), segment.indexed.end());
  }
}

void RepairPlanner::add_version(const VersionPtr& version) {
  if (!std::exchange(has_head_, true)) head_marker_ = version->marker;
  walk_.add(version);
  if (version->frame && !holds_any_of(offsets_of(*version->frame)))
    found_.push_back({.frame = version->frame});
}

void RepairPlanner::add_damaged_version(const ManifestFile& file, const ManifestLog& log,
                                        bool is_news) {
  const std::uint64_t number = file.state->header.version();
  has_head_ = true;
  if (is_news) newly_damaged_versions_.insert(number);
  walk_.add_damaged(number, log, /*may_have_frame=*/!file.prefix.empty());
  if (log.frame) {
    found_.push_back({.frame = log.frame});
    return;
  }

  Remains remains;
  remains.add(file.prefix);
  add_remains(remains, /*trusted=*/false);
  const std::vector<std::string> members = members_of(file);
  const bool placed = log.marker && members.size() <= log.marker->next_offset();
  for (std::size_t i = 0; i < members.size(); ++i) {
    const UuidTrace trace = UuidTrace::of(members[i]);
    loose_uuids_.push_back(trace);
    if (placed) placed_uuids_.emplace(log.marker->next_offset() - members.size() + i, trace);
  }
}

void RepairPlanner::add_remains(const Remains& remains, bool trusted) {
  std::ranges::transform(remains.uuids, std::back_inserter(loose_uuids_), &UuidTrace::of);
  for (const FramePtr& frame : remains.mended) {
    found_.push_back({.frame = frame, .trusted = trusted, .mended = true});
    for (std::uint64_t offset = frame->first_offset; const pb::LogRecord& record : frame->records)
      placed_uuids_.emplace(offset++, UuidTrace::of(record.uuid()));
  }
}

absl::StatusOr<RepairPlan> RepairPlanner::plan(const ArchiveTuning& tuning,
                                               const std::string& fresh_uuid) {
  choose_frames();
  const pb::LogMarker known = known_tip();
  RepairPlan plan{.tip = past_what_may_be_lost(known, fresh_uuid)};
  const bool ends_in_archive =
      !held_.empty() && held_.rbegin()->second.offsets.end == plan.tip.next_offset();
  const bool hidden_from_scans = walk_.met_damage() || plan.tip.version() != known.version();
  plan.head_contradicts_log = head_marker_ && contradicts(*head_marker_);
  plan.needs_version =
      !head_marker_ || plan.head_contradicts_log ||
      (hidden_from_scans && !ends_in_archive && plan.tip.version() > head_marker_->version());

  for (Repair::Loss& loss : holes(plan.tip)) {
    // Any other hole is a gap that the log had already.
    const OffsetRange offsets{loss.first_offset, loss.end_offset};
    const auto version = newly_damaged_versions_.lower_bound(loss.first_version);
    const bool is_new = is_damaged(offsets) || loss.end_offset > known.next_offset() ||
                        (version != newly_damaged_versions_.end() && *version <= loss.last_version);
    if (!is_new) continue;
    if (trace_uuids(offsets, plan.lost_uuids))
      loss.resubmission = Repair::Loss::Resubmission::kUnknown;
    plan.losses.push_back(loss);
  }
  if (!plan.losses.empty())
    plan.lost_uuids.insert(plan.lost_uuids.end(), loose_uuids_.begin(), loose_uuids_.end());

  plan_disowned(plan);
  RETURN_IF_ERROR(plan_segments(tuning, plan));
  for (const auto& [name, segment] : archive_->sound)
    plan.change_files.insert(segment.change_files.begin(), segment.change_files.end());
  return plan;
}

bool RepairPlanner::holds_any_of(OffsetRange offsets) const {
  const auto later = held_.lower_bound(offsets.end);
  return later != held_.begin() && overlap(std::prev(later)->second.offsets, offsets);
}

bool RepairPlanner::is_damaged(OffsetRange offsets) const {
  return std::ranges::any_of(archive_->damaged, [offsets](const auto& segment) {
    return overlap({segment.first.first, segment.first.end}, offsets);
  });
}

bool RepairPlanner::contradicts(const pb::LogMarker& marker) const {
  return std::ranges::any_of(held_,
                             [&](const auto& frame) { return frame.second.contradicts(marker); });
}

void RepairPlanner::choose_frames() {
  std::set<std::string> named;
  for (const pb::LogMarker& marker : walk_.markers()) named.insert(marker.group());
  for (const auto& [name, segment] : archive_->sound) named.insert(segment.before.group());
  const auto accept = [&](const Found& found) {
    const Frame& frame = *found.frame;
    named.insert(frame.header().previous().group());
    if (found.mended || holds_any_of(offsets_of(frame))) return;
    held_.emplace(frame.first_offset, FrameSummary::of(frame));
    kept_.emplace(frame.first_offset, found.frame);
  };
  // Where the archive and a manifest differ, the archive is right. So it goes first.
  for (const Found& found : found_) {
    if (found.trusted) accept(found);
  }
  std::multimap<std::uint64_t, const Found*, std::greater<>> newest_first;
  for (const Found& found : found_) newest_first.emplace(found.frame->version(), &found);
  for (const auto& [version, found] : newest_first) {
    if (named.contains(found->frame->header().group())) accept(*found);
  }
}

pb::LogMarker RepairPlanner::known_tip() const {
  pb::LogMarker tip;
  const auto raise = [&tip](const pb::LogMarker& marker) {
    if (marker.version() > tip.version()) tip = marker;
  };
  for (const auto& [name, segment] : archive_->sound) raise(segment.after);
  if (!kept_.empty()) raise(kept_.rbegin()->second->marker());
  for (const pb::LogMarker& marker : walk_.markers()) {
    if (marker.version() > tip.version() && !contradicts(marker)) tip = marker;
  }
  return tip;
}

/// Where damage hides how far the log went, this assumes the most, so that no offset or epoch is
/// issued twice. A take-over is archived before it is answered, so only a segment can hide one.
pb::LogMarker RepairPlanner::past_what_may_be_lost(pb::LogMarker tip,
                                                   const std::string& group) const {
  for (const auto& [name, segment] : archive_->damaged) {
    if (archive_->parting && name.last_version >= archive_->parting->first_version) continue;
    if (name.last_version <= tip.version() || name.end <= tip.next_offset()) continue;
    tip.set_epoch(tip.epoch() + name.last_version - tip.version());
    tip.set_next_offset(name.end);
    tip.set_version(name.last_version);
    tip.set_group(group);
  }
  if (const std::uint64_t hidden = walk_.hidden_through(); hidden > tip.version()) {
    tip.set_next_offset(tip.next_offset() + ((hidden - tip.version()) * kMaxFrameRecords));
    tip.set_version(hidden);
    tip.set_group(group);
  }
  return tip;
}

std::vector<Repair::Loss> RepairPlanner::holes(const pb::LogMarker& tip) const {
  std::vector<Repair::Loss> holes;
  FrameSummary before;
  const auto reach = [&](std::uint64_t offset, std::uint64_t version) {
    if (before.offsets.end < offset)
      holes.push_back({before.offsets.end, offset, before.version + 1, version});
  };
  for (const auto& [offset, frame] : held_) {
    reach(offset, frame.previous_version);
    before = frame;
  }
  reach(tip.next_offset(), tip.version());
  return holes;
}

bool RepairPlanner::trace_uuids(OffsetRange lost, std::vector<UuidTrace>& traces) const {
  // A sound frame that nothing names may be a stray. Its uuids are refused all the same, but they
  // are no proof of which uuids the real frame had.
  for (const Found& found : found_) {
    if (overlap(offsets_of(*found.frame), lost)) add_traces(*found.frame, traces);
  }
  std::uint64_t next = lost.first;
  for (auto placed = placed_uuids_.lower_bound(lost.first);
       placed != placed_uuids_.end() && placed->first < lost.end; ++placed) {
    traces.push_back(placed->second);
    if (placed->first == next) ++next;
  }
  return next == lost.end;
}

void RepairPlanner::plan_disowned(RepairPlan& plan) const {
  using enum Repair::Loss::Resubmission;
  std::vector<Repair::Loss> losses;
  for (const auto& [version, frame] : archive_->disowned) {
    const auto resubmission = version < archive_->parting->certain_from ? kUnknown : kUndone;
    if (losses.empty() || losses.back().resubmission != resubmission)
      losses.push_back({frame->first_offset, 0, version, 0, resubmission});
    losses.back().end_offset = frame->end_offset();
    losses.back().last_version = version;
    if (resubmission == kUnknown) add_traces(*frame, plan.lost_uuids);
  }
  plan.losses.insert(plan.losses.end(), losses.begin(), losses.end());
}

absl::Status RepairPlanner::plan_segments(const ArchiveTuning& tuning, RepairPlan& plan) const {
  std::uint64_t archive_end = 0;
  for (const auto& [name, segment] : archive_->sound) archive_end = std::max(archive_end, name.end);

  std::vector<FramePtr> run;
  std::size_t run_bytes = 0;
  for (const auto& [offset, frame] : kept_) {
    plan.versions.push_back(frame->version());
    add_change_files(*frame, plan.change_files);
    if (offset < archive_end && !is_damaged(offsets_of(*frame))) {
      if (plan.refilled.empty() || plan.refilled.back().end != offset)
        plan.refilled.push_back({offset});
      plan.refilled.back().end = frame->end_offset();
    }

    run_bytes += frame->bytes.size();
    if (!run.empty() && (run.back()->end_offset() != offset ||
                         kSegmentHeader.size() + run_bytes > tuning.max_segment_bytes)) {
      RETURN_IF_ERROR(plan_segment(std::exchange(run, {}), plan));
      run_bytes = frame->bytes.size();
    }
    run.push_back(frame);
  }
  return run.empty() ? absl::OkStatus() : plan_segment(run, plan);
}

absl::Status RepairPlanner::plan_segment(std::span<const FramePtr> frames, RepairPlan& plan) const {
  std::vector<FrameView> views;
  for (const FramePtr& frame : frames) {
    ASSIGN_OR_RETURN(const FrameView view, expect_frame(frame->bytes));
    views.push_back(view);
  }
  ASSIGN_OR_RETURN(Segment segment, encode_segment(views));
  if (archive_->damaged.contains(segment.name)) {
    // A segment that is whole again has its old name, which the damaged file still holds. Two
    // halves can be durable before that file goes.
    if (frames.size() > 1) {
      RETURN_IF_ERROR(plan_segment(frames.first(frames.size() / 2), plan));
      return plan_segment(frames.subspan(frames.size() / 2), plan);
    }
    // A lone frame is missing for a moment, during which its uuids must be refused.
    add_traces(*frames.front(), plan.lost_uuids);
  }
  plan.segments.push_back(std::move(segment));
  return absl::OkStatus();
}

}  // namespace tiltyard::core
