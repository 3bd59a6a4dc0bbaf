#include "io/table/log_view.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "io/table/head_scan.h"
#include "io/table/identity.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kLogBytesReadAtOnce = core::kMiB;

}  // namespace

Task<absl::Status> LogView::advance() {
  const ScanTools tools{*files_, archive_};
  CO_ASSIGN_OR_RETURN(core::HeadScan found, co_await scan_head(tools, head_));
  if (found.head.version() == head_.version()) co_return absl::OkStatus();
  if (identity_.empty()) {
    CO_ASSIGN_OR_RETURN(identity_, co_await read_identity(*files_));
  } else {
    CO_RETURN_IF_ERROR(co_await check_identity(*files_, identity_));
  }
  head_ = std::move(found.head);
  unarchived_ = std::move(found.frames);
  may_hide_frames_ = found.may_hide_frames;
  co_return absl::OkStatus();
}

Task<absl::StatusOr<std::vector<core::FramePtr>>> LogView::read(std::uint64_t offset) {
  std::vector<core::FramePtr> frames;
  if (offset < archived_end()) {
    // A coordinator that still had the frames may have filled a gap since the last listing.
    const OffsetRange wanted{offset, offset + 1};
    if (!archive_holds(wanted)) {
      CO_RETURN_IF_ERROR(co_await archive_.refresh());
    }
    CO_ASSIGN_OR_RETURN(const auto archived, co_await archive_.read(offset, kLogBytesReadAtOnce));
    for (const core::FramePtr& frame : archived) {
      if (frame->first_offset >= archived_end()) break;
      if (!frames.empty() && frame->first_offset != frames.back()->end_offset()) break;
      frames.push_back(frame);
    }
  }
  if (frames.empty()) {
    frames.assign(std::ranges::upper_bound(unarchived_, offset, {}, &core::Frame::end_offset),
                  unarchived_.end());
  }
  co_return frames;
}

Task<absl::StatusOr<std::optional<LoggedRecord>>> LogView::find(std::string uuid) {
  const OffsetRange expected{0, archived_end()};
  const bool whole = !may_hide_frames_ && (expected.end == 0 || archive_holds(expected));
  const std::vector<std::string> uuids = {uuid};
  CO_ASSIGN_OR_RETURN(auto archived, co_await archive_.find(uuids));
  if (archived.front()) co_return std::move(archived.front());
  for (const core::FramePtr& frame : unarchived_) {
    const auto record = std::ranges::find(frame->records, uuid, &pb::LogRecord::uuid);
    if (record == frame->records.end()) continue;
    const LoggedRecord found{frame->first_offset + (record - frame->records.begin()), frame->epoch,
                             *record};
    co_return found;
  }
  if (whole) co_return std::nullopt;
  co_return absl::UnknownError("the uuid is not in the log, but may have been in a gap of it");
}

std::uint64_t LogView::archived_end() const {
  return unarchived_.empty() ? head_.tip.next_offset() : unarchived_.front()->first_offset;
}

bool LogView::archive_holds(OffsetRange offsets) const {
  return std::ranges::any_of(archive_.ranges(), [&](const OffsetRange& held) {
    return held.first <= offsets.first && offsets.end <= held.end;
  });
}

}  // namespace tiltyard::io
