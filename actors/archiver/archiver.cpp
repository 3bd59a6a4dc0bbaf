#include "actors/archiver/archiver.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/invariant.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/change/barrier.h"
#include "io/table/identity.h"
#include "io/table/same_table.h"

namespace tiltyard::actors {
namespace {

constexpr Duration kPauseAfterFailure = std::chrono::milliseconds(250);

}  // namespace

Archiver::Archiver(const ActorServices& services, const Tuning& tuning, Metrics& metrics, Log log)
    : services_(services),
      tuning_(tuning),
      metrics_(metrics),
      log_(std::move(log)),
      archive_(services.files, tuning.archive, io::Archive::OnTrim::kGoOn),
      alarm_(services.timers) {}

void Archiver::receive(Archive message) {
  if (frames_.empty()) due_at_ = services_.timers.now() + tuning_.archive_delay;
  known_ = std::move(message.known);
  for (core::FramePtr& frame : message.frames) {
    has_barrier_ |= core::has_barrier_property(frame->records.front().properties());
    records_ += frame->records.size();
    bytes_ += frame->bytes.size();
    frames_.push_back(std::move(frame));
  }
}

void Archiver::receive(FlushArchive /*message*/) {
  INVARIANT(!flush_asked_);
  flush_asked_ = true;
}

void Archiver::advance() {
  keep_running(work_, [this] { return work(); });
}

bool Archiver::is_due() const {
  if (flush_asked_ || (has_barrier_ && !last_attempt_failed_)) return true;
  const bool full = records_ >= tuning_.archive_records || bytes_ >= core::kMaxUnarchivedBytes / 16;
  return !frames_.empty() && (services_.timers.now() >= due_at_ || (full && !last_attempt_failed_));
}

Task<Nothing> Archiver::work() {
  while (is_due()) {
    Archived report{.answers_flush = std::exchange(flush_asked_, false)};
    has_barrier_ = false;
    const std::size_t count = frames_.size();
    report.status = co_await archive(frames_, known_);
    const bool failed = !report.status.ok();
    // A table that is gone has no use for its log.
    if (!failed || is_table_replaced(report.status)) report.bytes_released = release(count);
    if (failed) metrics_.count(Counter::kArchiveFailed);
    if (failed && !last_attempt_failed_)
      log_(Severity::kWarning, "archiving the log failed: " + std::string(report.status.message()));
    last_attempt_failed_ = failed;
    due_at_ = services_.timers.now() +
              std::max(tuning_.archive_delay, failed ? kPauseAfterFailure : Duration::zero());
    services_.peers.log_writer(std::move(report));
  }
  if (!frames_.empty()) alarm_.set(due_at_);
  co_return Nothing{};
}

Task<absl::Status> Archiver::archive(std::vector<core::FramePtr> frames, core::KnownHead known) {
  if (frames.empty()) co_return absl::OkStatus();
  if (known.identity.empty())
    co_return absl::UnavailableError(absl::StrFormat("%s has not been seen", io::kIdentityPath));
  const io::ScanTools tools{services_.files, archive_};
  CO_RETURN_IF_ERROR(co_await io::check_same_table(tools, known));
  co_return co_await archive_.add(std::move(frames));
}

std::size_t Archiver::release(std::size_t count) {
  const std::size_t bytes_before = bytes_;
  for (std::size_t i = 0; i < count; ++i) {
    records_ -= frames_[i]->records.size();
    bytes_ -= frames_[i]->bytes.size();
  }
  frames_.erase(frames_.begin(), frames_.begin() + static_cast<std::ptrdiff_t>(count));
  return bytes_before - bytes_;
}

}  // namespace tiltyard::actors
