#include "actors/conflict_resolver/known_log.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace tiltyard::actors {

void KnownLog::extend(const std::vector<core::FramePtr>& frames, const pb::LogMarker& tip) {
  std::uint64_t end = tip_.next_offset();
  for (const core::FramePtr& frame : frames) {
    incomplete_ |= frame->first_offset != end;
    end = frame->end_offset();
    records_since_listing_ += frame->records.size();
    bytes_since_listing_ += frame->bytes.size();
    recent_.add(frame);
  }
  incomplete_ |= tip.next_offset() != end;
  tip_ = tip;
}

bool KnownLog::holds_too_much() const {
  return records_since_listing_ > 2 * tuning_.archive_records ||
         bytes_since_listing_ > tuning_.file_cache_bytes;
}

Task<absl::Status> KnownLog::look_up(std::deque<core::Waiting>& queue) {
  if (needs_listing(queue)) {
    // A listing drops frames from memory, so their uuids must now be sought in the archive.
    for (core::Waiting& waiting : queue) waiting.looked_up = false;
    const absl::Status listed = co_await list_archive();
    if (incomplete_) co_return listed;
  }

  std::vector<core::Waiting*> askers;
  std::vector<std::string> uuids;
  const bool has_archive = !archive_.ranges().empty();
  for (core::Waiting& waiting : queue) {
    waiting.looked_up |= !has_archive;
    if (waiting.looked_up) continue;
    askers.push_back(&waiting);
    uuids.push_back(waiting.member->uuid);
  }
  if (askers.empty()) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(const auto found, co_await archive_.find(std::move(uuids)));
  for (std::size_t i = 0; i < askers.size(); ++i) {
    askers[i]->looked_up = true;
    if (found[i])
      askers[i]->archived = core::Receipt::of(found[i]->record, found[i]->offset, found[i]->epoch);
  }
  co_return absl::OkStatus();
}

Task<absl::StatusOr<core::FramePtr>> KnownLog::frame_of_version(std::uint64_t version) {
  if (core::FramePtr frame = recent_.frame_of_version(version)) co_return frame;
  if (version > tip_.version() || archive_.ranges().empty()) co_return nullptr;
  co_return co_await archive_.frame_of_version(version);
}

bool KnownLog::needs_listing(const std::deque<core::Waiting>& queue) const {
  // A commit that read before a gap is told `unknown`. The archive is listed first, since another
  // coordinator may have had the missing frames in memory, and archived them by now.
  const auto reads_before_gap = [this](const core::Waiting& waiting) {
    return !waiting.looked_up &&
           std::ranges::any_of(waiting.member->reads, [this](const Version& read) {
             return read.number < forgotten_through_;
           });
  };
  return incomplete_ || holds_too_much() ||
         (forgotten_through_ > 0 && std::ranges::any_of(queue, reads_before_gap));
}

Task<absl::Status> KnownLog::list_archive() {
  records_since_listing_ = bytes_since_listing_ = 0;
  CO_RETURN_IF_ERROR(co_await archive_.refresh());
  const std::vector<OffsetRange> ranges = archive_.ranges();
  const auto holds_oldest = [this](const OffsetRange& range) {
    return range.contains(recent_.frames().front()->first_offset);
  };
  while (!recent_.frames().empty() && std::ranges::any_of(ranges, holds_oldest))
    recent_.drop_oldest();

  incomplete_ = true;
  CO_RETURN_IF_ERROR(co_await find_last_gap());
  incomplete_ = false;
  co_return absl::OkStatus();
}

Task<absl::Status> KnownLog::find_last_gap() {
  std::vector<OffsetRange> held = archive_.ranges();
  for (const auto& frame : recent_.frames())
    held.push_back({frame->first_offset, frame->end_offset()});
  std::ranges::sort(held, std::greater(), &OffsetRange::end);
  std::uint64_t unbroken_from = tip_.next_offset();
  for (const OffsetRange& range : held) {
    if (range.end >= unbroken_from) unbroken_from = std::min(unbroken_from, range.first);
  }

  std::uint64_t forgotten = 0;
  const auto in_memory =
      std::ranges::find(recent_.frames(), unbroken_from, &core::Frame::first_offset);
  if (unbroken_from == tip_.next_offset()) {
    forgotten = tip_.version();
  } else if (in_memory != recent_.frames().end()) {
    forgotten = (*in_memory)->header().previous().version();
  } else if (unbroken_from > 0) {
    CO_ASSIGN_OR_RETURN(const auto frames, co_await archive_.read(unbroken_from, 1));
    if (frames.empty())
      co_return core::corrupt("the log's archive has lost offset %d", unbroken_from);
    forgotten = frames.front()->header().previous().version();
  }
  if (forgotten > forgotten_through_) metrics_.count(Counter::kLogGap);
  forgotten_through_ = forgotten;
  co_return absl::OkStatus();
}

}  // namespace tiltyard::actors
