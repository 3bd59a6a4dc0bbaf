#include "actors/log_writer/put.h"

#include <chrono>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace tiltyard::actors {
namespace {

constexpr int kPutAttempts = 10;
/// It doubles each time, for two seconds in all.
constexpr Duration kFirstPause = std::chrono::milliseconds(4);

/// See `io::Store`.
bool created_nothing(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsPermissionDenied(status) ||
         absl::IsFailedPrecondition(status) || absl::IsInvalidArgument(status) ||
         absl::IsUnimplemented(status);
}

}  // namespace

Task<absl::StatusOr<Settlement>> Put::settle() {
  for (int attempts = 1;; ++attempts) {
    absl::StatusOr<Settlement> settlement = co_await attempt();
    // The table that it might have been applied to is no more.
    if (absl::IsFailedPrecondition(settlement.status()))
      settlement = Settlement{.error = settlement.status()};
    if (settlement.ok() || attempts == kPutAttempts) co_return settlement;
    context_->board->count(Event::kPutRepeated);
    co_await context_->sleep(kFirstPause * (1 << (attempts - 1)));
  }
}

Task<absl::StatusOr<Settlement>> Put::attempt() {
  absl::Status reply;
  if (!name_is_taken_) {
    const io::File manifest{path(), candidate_->manifest};
    reply = co_await context_->files.create(manifest);
    if (created_nothing(reply) && !may_have_landed_) {
      Settlement refused{.error = reply};
      co_return refused;
    }
    may_have_landed_ = true;
    created_ = reply.ok();
    name_is_taken_ = created_ || absl::IsAlreadyExists(reply);
  }

  // Reading the winner meanwhile makes our next try a round trip quicker than a stock writer's.
  const std::uint64_t version = candidate_->head.version();
  const bool was_beaten = absl::IsAlreadyExists(reply);
  Task<absl::StatusOr<core::VersionPtr>> winner;
  if (was_beaten)
    winner =
        io::read_version(context_->files, candidate_->base.naming, version, candidate_->base.state);
  CO_ASSIGN_OR_RETURN(core::VersionListing latest, co_await tracker_->list());
  if (was_beaten && latest.version == version) {
    const absl::StatusOr<core::VersionPtr> manifest = co_await winner;
    latest.manifest = manifest.value_or(nullptr);
  }
  if (created_ && latest.version == version) {
    Settlement committed{.fate = core::PutVerdict::kCommitted, .tag = latest.tags.at(version)};
    co_return committed;
  }
  if (latest.version == version - 1) {
    // On S3, "exists" can also mean that a rival's put was under way, and that may have failed.
    name_is_taken_ = created_;
    co_return reply.ok() ? absl::UnavailableError(path() + " is not listed")
                         : absl::UnavailableError(reply.message());
  }
  co_return co_await ask_the_chain(std::move(latest));
}

Task<absl::StatusOr<Settlement>> Put::ask_the_chain(core::VersionListing latest) {
  CO_ASSIGN_OR_RETURN(core::HeadScan found, co_await tracker_->survey_from(std::move(latest)));
  if (found.head.version() < candidate_->head.version())
    co_return absl::UnavailableError(path() + " is not listed");
  CO_ASSIGN_OR_RETURN(const core::PutVerdict fate,
                      co_await tracker_->verdict_on(*candidate_->frame, found));
  if (fate == core::PutVerdict::kCommitted) {
    context_->board->count(Event::kPutSettledByChain);
    if (!created_) {
      // A put that failed may have failed to sync. If cleanup has taken it, the head stands for it.
      const std::vector<std::string> paths = {
          path(), core::manifest_path(found.head.version(), found.head.naming)};
      const std::vector<absl::Status> synced = co_await context_->files.sync(paths);
      CO_RETURN_IF_ERROR(absl::IsNotFound(synced.front()) ? synced.back() : synced.front());
    }
  }
  Settlement settlement{.fate = fate};
  if (found.head.version() == candidate_->head.version()) settlement.tag = found.tag;
  settlement.found = std::move(found);
  co_return settlement;
}

Task<Nothing> remove_leftovers(const Context& context, core::CandidatePtr candidate,
                               bool may_have_landed) {
  if (may_have_landed) {
    const std::string& frame = candidate->frame->bytes;
    const std::vector<std::string> manifest = {
        core::manifest_path(candidate->head.version(), candidate->base.naming)};
    const auto start =
        co_await context.files.read(manifest.front(), io::Range::from(0, frame.size()));
    if (start.ok() && start->bytes == frame) {
      const absl::Status removed = co_await context.files.remove(manifest);
      if (!removed.ok()) co_return Nothing{};
      context.board->count(Event::kStrayRemoved);
    }
  }
  std::vector<std::string> paths;
  for (const core::NewFile& file : candidate->files) paths.push_back(file.path);
  (co_await context.files.remove(std::move(paths))).IgnoreError();
  co_return Nothing{};
}

}  // namespace tiltyard::actors
