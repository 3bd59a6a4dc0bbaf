#include "core/publish/archive_backlog.h"

#include <string>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/limits.h"

namespace tiltyard::core {

void ArchiveBacklog::hold(const std::vector<FramePtr>& frames) {
  for (const FramePtr& frame : frames) held_records_ += frame->records.size();
  held_.insert(held_.end(), frames.begin(), frames.end());
}

void ArchiveBacklog::release(const KnownHead& known, Outbox& outbox) {
  held_records_ = 0;
  if (!held_.empty()) send(std::exchange(held_, {}), known, outbox);
}

void ArchiveBacklog::add(FramePtr frame, const KnownHead& known, Outbox& outbox) {
  INVARIANT(held_.empty());
  send({std::move(frame)}, known, outbox);
}

void ArchiveBacklog::send(std::vector<FramePtr> frames, const KnownHead& known, Outbox& outbox) {
  for (const FramePtr& frame : frames) bytes_with_archiver_ += frame->bytes.size();
  outbox.emit(effect::Archive{std::move(frames), known});
}

void ArchiveBacklog::on(const event::Archived& archived) {
  INVARIANT(archived.bytes_released <= bytes_with_archiver_);
  bytes_with_archiver_ -= archived.bytes_released;
  last_attempt_ = archived.status;
}

absl::Status ArchiveBacklog::check_room() const {
  if (bytes_with_archiver_ <= kMaxUnarchivedBytes || last_attempt_.ok()) return absl::OkStatus();
  return absl::UnavailableError("the log cannot be archived: " +
                                std::string(last_attempt_.message()));
}

}  // namespace tiltyard::core
