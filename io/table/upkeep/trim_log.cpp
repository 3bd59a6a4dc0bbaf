// The log's horizon. What lies behind it is a gap like any other, so a resubmission that may have
// committed there is `unknown`.

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/log/change_file.h"
#include "core/log/segment.h"
#include "io/table/upkeep/expiry_round.h"

namespace tiltyard::io {
namespace {

Task<absl::StatusOr<std::vector<core::SegmentName>>> list_segments(
    const Files& files, std::optional<absl::Time> before) {
  const Listing listing{.folder = core::kLogFolder, .written_before = before};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
  std::vector<core::SegmentName> segments;
  for (const Entry& entry : entries) {
    if (const auto name = core::SegmentName::parse(entry.name)) segments.push_back(*name);
  }
  co_return segments;
}

}  // namespace

Task<absl::Status> trim_log(ExpiryRound& round) {
  const absl::Duration kept_for = round.retention.settings.keep_log_for;
  if (kept_for == absl::InfiniteDuration()) co_return absl::OkStatus();
  // A segment is written after all its commits, so its own age is a safe bound on theirs.
  CO_ASSIGN_OR_RETURN(const auto old,
                      co_await list_segments(round.files, round.retention.now - kept_for));
  CO_ASSIGN_OR_RETURN(const auto all, co_await list_segments(round.files, std::nullopt));
  if (all.empty()) co_return absl::OkStatus();

  // The newest segment stays, since it says where the log goes on. So does any that expiry still
  // needs, to confirm versions.
  std::uint64_t horizon = all.back().first;
  for (const core::SegmentName& segment : all) {
    if (!std::ranges::binary_search(old, segment) ||
        segment.last_version >= round.store.state().frontier())
      horizon = std::min(horizon, segment.first);
  }
  std::vector<std::string> paths;
  for (const core::SegmentName& segment : all) {
    if (segment.end > horizon) continue;
    paths.insert(paths.end(), {segment.path(), segment.index_path()});
  }
  CO_RETURN_IF_ERROR(co_await remove_paths(round, paths));
  round.report.log_segments_removed += paths.size() / 2;

  const auto first_kept = std::ranges::find_if(
      all, [horizon](const core::SegmentName& segment) { return segment.end > horizon; });
  const Listing listing{.folder = core::kChangesFolder};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> changes, co_await round.files.list(listing));
  paths.clear();
  for (const Entry& entry : changes) {
    std::string path = listing.folder + '/' + entry.name;
    if (core::offset_of_change_file(path).value_or(horizon) < first_kept->first)
      paths.push_back(std::move(path));
  }
  co_return co_await remove_paths(round, std::move(paths));
}

}  // namespace tiltyard::io
