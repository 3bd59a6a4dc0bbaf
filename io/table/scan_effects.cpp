#include "io/table/scan_effects.h"

#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/change/named_files.h"
#include "io/table/identity.h"

namespace tiltyard::io {
namespace {

/// Fails unless the listing is of the table that is `known`. Gives the tag by which to recognize
/// the head's manifest in later listings.
Task<absl::StatusOr<std::string>> check_same_table(const Files& files, const core::KnownHead& known,
                                                   const core::VersionListing& listing) {
  const core::Head& head = known.head;
  const auto listed = listing.tags.find(head.version());
  const bool is_listed = listed != listing.tags.end();
  if (!head.state->exists() || (is_listed && !known.tag.empty() && listed->second == known.tag))
    co_return known.tag;
  // Once the table has moved on, our head's name may have been freed, or taken by a stray.
  if (!known.identity.empty() && listing.version != head.version()) {
    CO_RETURN_IF_ERROR(co_await check_identity(files, known.identity));
    co_return known.tag;
  }

  const auto stored = co_await read_version(files, head.naming, head.version(), head.state);
  if (absl::IsNotFound(stored.status())) co_return known.tag;
  CO_RETURN_IF_ERROR(stored.status());
  if ((*stored)->state->version() != head.state->version()) co_return core::table_replaced();
  co_return is_listed ? listed->second : known.tag;
}

Task<absl::StatusOr<core::HeadScan>> scan_same_table(ScanTools tools,
                                                     const core::KnownHead& known) {
  CO_ASSIGN_OR_RETURN(core::VersionListing listing,
                      co_await list_versions(tools.files, known.head.naming));
  CO_ASSIGN_OR_RETURN(std::string tag, co_await check_same_table(tools.files, known, listing));
  CO_ASSIGN_OR_RETURN(core::HeadScan scan,
                      co_await scan_head(tools, known.head, std::move(listing)));
  // The scan may have listed again, and that listing's tag has not been checked.
  if (scan.head.version() == known.head.version()) scan.tag = std::move(tag);
  co_return scan;
}

Task<absl::StatusOr<core::VersionListing>> list_same_table(
    const Files& files, const core::effect::ListVersions& effect) {
  const core::Head& head = effect.known.head;
  Task<absl::StatusOr<core::VersionPtr>> winner;
  if (effect.reads_winner)
    winner = read_version(files, head.naming, head.version() + 1, head.state);
  CO_ASSIGN_OR_RETURN(core::VersionListing listing, co_await list_versions(files, head.naming));
  const auto checked = co_await check_same_table(files, effect.known, listing);
  CO_RETURN_IF_ERROR(checked.status());
  if (effect.reads_winner && listing.version == head.version() + 1) {
    const absl::StatusOr<core::VersionPtr> manifest = co_await winner;
    listing.manifest = manifest.value_or(nullptr);
  }
  co_return listing;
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
  read.scan = co_await scan_head(tools, effect.known.head, std::move(effect.listing));
  // A scan leaves out the frames that the archive holds, and ours may be among them.
  const std::uint64_t offset = effect.known.head.tip.next_offset();
  const std::vector<OffsetRange> ranges = tools.archive.ranges();
  if (!read.scan.ok() || ranges.empty() || ranges.back().end <= offset) co_return read;
  auto archived = co_await tools.archive.read(offset, 1);
  if (archived.ok()) {
    read.archived = *std::move(archived);
  } else {
    read.scan = archived.status();
  }
  co_return read;
}

Task<core::event::VersionsListed> perform(const Files& files, core::effect::ListVersions effect) {
  core::event::VersionsListed listed;
  listed.listing = co_await list_same_table(files, effect);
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
