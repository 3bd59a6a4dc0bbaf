#include "actors/log_writer/head_tracker.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/change/named_files.h"
#include "io/table/identity.h"

namespace tiltyard::actors {

Task<absl::StatusOr<core::HeadScan>> HeadTracker::look(bool claim) {
  // An identity is believed only once the listing after it shows the table to be the same.
  std::string identity = identity_;
  if (identity.empty() && claim) {
    CO_ASSIGN_OR_RETURN(identity, co_await io::ensure_identity(
                                      context_.files, core::uuid_from(context_.random_seed())));
  } else if (identity.empty()) {
    CO_ASSIGN_OR_RETURN(identity, co_await io::read_identity(context_.files));
  }
  CO_ASSIGN_OR_RETURN(core::VersionListing latest, co_await list());
  CO_ASSIGN_OR_RETURN(core::HeadScan found, co_await survey_from(std::move(latest)));
  identity_ = std::move(identity);
  co_return found;
}

Task<absl::StatusOr<core::VersionListing>> HeadTracker::list() {
  const Instant began = context_.now();
  CO_ASSIGN_OR_RETURN(core::VersionListing latest,
                      co_await io::list_versions(context_.files, head_.naming));
  CO_RETURN_IF_ERROR(co_await check_same_table(latest));
  listed_at_ = began;
  co_return latest;
}

Task<absl::StatusOr<core::HeadScan>> HeadTracker::survey_from(core::VersionListing latest) {
  return io::scan_head({context_.files, archive_, context_.tuning().versions_read_at_once}, head_,
                       std::move(latest));
}

Task<absl::StatusOr<core::PutVerdict>> HeadTracker::verdict_on(const core::Frame& ours,
                                                               const core::HeadScan& found) {
  std::vector<core::FramePtr> frames = found.frames;
  const std::vector<OffsetRange> archived = archive_.ranges();
  if (!archived.empty() && archived.back().end > ours.first_offset) {
    CO_ASSIGN_OR_RETURN(const auto from_ours, co_await archive_.read(ours.first_offset, 1));
    frames.insert(frames.end(), from_ours.begin(), from_ours.end());
  }
  co_return core::verdict_on(ours, {frames, found.head.tip, found.may_hide_frames});
}

void HeadTracker::follow(const core::HeadScan& found) {
  const std::optional<std::uint64_t> held_epoch = head_.held_epoch;
  head_ = found.head;
  head_.held_epoch = held_epoch;
  tag_ = found.tag;
  manifest_is_durable_ = false;
  if (found.durable && found.durable->header.version() > durable_->header.version())
    durable_ = found.durable;
}

void HeadTracker::advance(core::Head head, std::string tag) {
  head_ = std::move(head);
  tag_ = std::move(tag);
  durable_ = head_.state;
}

Task<absl::Status> HeadTracker::make_durable() {
  if (manifest_is_durable_ || !context_.options().sync) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(core::NamedFiles files, core::files_beyond(*head_.state, *durable_));
  std::vector<std::string> paths = {core::manifest_path(head_.version(), head_.naming)};
  for (core::NamedFile& file : files) paths.push_back(std::move(file.path));
  const std::vector<absl::Status> statuses = co_await context_.files.sync(std::move(paths));
  for (const absl::Status& status : statuses) {
    // What cleanup has taken shows that the head has moved on. What is in another kind of store is
    // not ours to sync.
    const bool harmless = absl::IsNotFound(status) || absl::IsUnimplemented(status) ||
                          absl::IsInvalidArgument(status);
    if (!harmless) CO_RETURN_IF_ERROR(status);
  }
  manifest_is_durable_ = true;
  durable_ = head_.state;
  co_return absl::OkStatus();
}

Task<absl::Status> HeadTracker::check_same_table(const core::VersionListing& latest) {
  const auto listed = latest.tags.find(head_.version());
  const bool is_listed = listed != latest.tags.end();
  if (!head_.state->exists() || (is_listed && !tag_.empty() && listed->second == tag_))
    co_return absl::OkStatus();
  // Once the table has moved on, our head's name may have been freed, or taken by a stray.
  if (!identity_.empty() && latest.version != head_.version()) {
    co_return co_await io::check_identity(context_.files, identity_);
  }

  const auto stored =
      co_await io::read_version(context_.files, head_.naming, head_.version(), head_.state);
  if (absl::IsNotFound(stored.status())) co_return absl::OkStatus();
  CO_RETURN_IF_ERROR(stored.status());
  if ((*stored)->state->version() != head_.state->version()) co_return io::table_replaced();
  if (is_listed) tag_ = listed->second;
  co_return absl::OkStatus();
}

}  // namespace tiltyard::actors
