#include "io/table/scan_effects.h"

#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/change/named_files.h"
#include "io/table/identity.h"
#include "io/table/same_table.h"

namespace tiltyard::io {
namespace {

/// Scans from the head that a put built on. `archived` gets the archive's frame after that head,
/// since a scan leaves out the frames that the archive holds, and ours may be among them.
Task<absl::StatusOr<core::HeadScan>> scan_after_put(ScanTools tools,
                                                    const core::effect::ReadChain& put,
                                                    std::vector<core::FramePtr>& archived) {
  CO_ASSIGN_OR_RETURN(core::HeadScan scan, co_await scan_head(tools, put.known.head, put.listing));
  const std::uint64_t offset = put.known.head.tip.next_offset();
  const std::vector<OffsetRange> ranges = tools.archive.ranges();
  if (!ranges.empty() && offset < ranges.back().end) {
    CO_ASSIGN_OR_RETURN(archived, co_await tools.archive.read(offset, 1));
  }
  if (put.checks_table) {
    CO_RETURN_IF_ERROR(co_await check_scan_was_of_same_table(tools.files, put, scan));
  }
  co_return scan;
}

}  // namespace

Task<core::event::HeadScanned> perform(ScanTools tools, core::effect::ScanHead effect,
                                       std::string fresh_uuid) {
  // The identity is read first, and believed only if the listing after it is of the same table.
  absl::StatusOr<std::string> identity = effect.known.identity;
  if (identity->empty() && effect.creates_identity) {
    identity = co_await ensure_identity(tools.files, std::move(fresh_uuid));
  } else if (identity->empty()) {
    identity = co_await read_identity(tools.files);
  }
  core::event::HeadScanned scanned;
  if (identity.ok()) {
    scanned.identity = *std::move(identity);
    scanned.scan = co_await scan_same_table(tools, effect.known);
  } else {
    scanned.scan = identity.status();
  }
  co_return scanned;
}

Task<core::event::ChainRead> perform(ScanTools tools, core::effect::ReadChain effect) {
  core::event::ChainRead read;
  read.scan = co_await scan_after_put(tools, effect, read.archived);
  co_return read;
}

Task<core::event::VersionsListed> perform(const Files& files, core::effect::ListVersions effect) {
  const core::Head& head = effect.known.head;
  Task<absl::StatusOr<core::VersionPtr>> winner;
  if (effect.reads_winner)
    winner = read_version(files, head.naming, head.version() + 1, head.state);
  auto listed = co_await list_after_put(files, effect);
  if (effect.reads_winner && listed.listing.ok() && listed.listing->version == head.version() + 1) {
    const absl::StatusOr<core::VersionPtr> manifest = co_await winner;
    listed.listing->manifest = manifest.value_or(nullptr);
  }
  co_return listed;
}

Task<core::event::HeadSynced> perform(const Files& files, core::effect::SyncHead effect) {
  const core::Head& head = effect.known.head;
  auto named = core::files_beyond(*head.state, *effect.known.last_durable);
  core::event::HeadSynced synced{named.status()};
  if (!named.ok()) co_return synced;
  std::vector<std::string> paths = {core::manifest_path(head.version(), head.naming)};
  for (core::NamedFile& file : *named) paths.push_back(std::move(file.path));
  const std::vector<absl::Status> statuses = co_await files.sync(std::move(paths));
  for (const absl::Status& status : statuses) {
    // A file that cleanup has removed shows that the head has moved on, so our put will lose. A
    // file in another kind of store is not ours to sync.
    const bool harmless = absl::IsNotFound(status) || absl::IsUnimplemented(status) ||
                          absl::IsInvalidArgument(status);
    if (!harmless) synced.status.Update(status);
  }
  co_return synced;
}

}  // namespace tiltyard::io
