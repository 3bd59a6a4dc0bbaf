#include "actors/archiver/archiver.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "io/table/identity.h"

namespace tiltyard::actors {
namespace {

constexpr Duration kPauseAfterFailure = std::chrono::milliseconds(250);

}  // namespace

void Archiver::add(core::FramePtr frame) {
  if (frames_.empty()) due_at_ = context_.now() + context_.tuning().archive_delay;
  records_ += frame->records.size();
  bytes_ += frame->bytes.size();
  frames_.push_back(std::move(frame));
}

io::Pending<absl::Status> Archiver::flush() {
  io::Pending<absl::Status> pending;
  flushes_.push_back(pending.completion(context_.post));
  advance();
  return pending;
}

absl::Status Archiver::check_backlog() const {
  if (bytes_ <= core::kMaxUnarchivedBytes || last_result_.ok()) return absl::OkStatus();
  return absl::UnavailableError("the log cannot be archived: " +
                                std::string(last_result_.message()));
}

void Archiver::advance() {
  keep_running(work_, [this] { return work(); });
}

bool Archiver::is_due() const {
  const bool full =
      records_ >= context_.tuning().archive_records || bytes_ >= core::kMaxUnarchivedBytes / 16;
  return !flushes_.empty() ||
         (!frames_.empty() && (context_.now() >= due_at_ || (full && last_result_.ok())));
}

Task<Nothing> Archiver::work() {
  while (is_due()) {
    const auto flushes = std::exchange(flushes_, {});
    const std::size_t count = frames_.size();
    const absl::Status result = co_await archive(frames_);
    // A table that is gone has no use for its log.
    if (result.ok() || absl::IsFailedPrecondition(result)) {
      for (std::size_t i = 0; i < count; ++i) {
        records_ -= frames_[i]->records.size();
        bytes_ -= frames_[i]->bytes.size();
      }
      frames_.erase(frames_.begin(), frames_.begin() + static_cast<std::ptrdiff_t>(count));
    }
    if (absl::IsFailedPrecondition(result)) context_.board->fail(result);
    if (!result.ok()) {
      context_.board->count(Event::kArchiveFailed);
      if (last_result_.ok())
        context_.log(Severity::kWarning,
                     "archiving the log failed: " + std::string(result.message()));
    }
    last_result_ = result;
    due_at_ = context_.now() + std::max(context_.tuning().archive_delay,
                                        result.ok() ? Duration::zero() : kPauseAfterFailure);
    for (const auto& done : flushes) done(result);
  }
  if (!frames_.empty()) alarm_.set(due_at_);
  co_return Nothing{};
}

Task<absl::Status> Archiver::archive(std::vector<core::FramePtr> frames) {
  if (frames.empty()) co_return absl::OkStatus();
  if (identity_.empty())
    co_return absl::UnavailableError(absl::StrFormat("%s has not been seen", io::kIdentityPath));
  CO_RETURN_IF_ERROR(co_await io::check_identity(context_.files, identity_));
  co_return co_await archive_.add(std::move(frames));
}

}  // namespace tiltyard::actors
