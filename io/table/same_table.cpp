#include "io/table/same_table.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/publish/lineage.h"
#include "io/table/identity.h"
#include "io/table/put_effects.h"

namespace tiltyard::io {
namespace {

/// What lies under the name of the known head.
enum class Occupant : std::uint8_t { kOurHead, kNothing, kAnother };

/// It may replace `listing` by a newer one.
Task<absl::StatusOr<Occupant>> look_for_head(const Files& files, const core::KnownHead& known,
                                             core::VersionListing& listing) {
  const core::Head& head = known.head;
  if (!head.state->exists()) co_return Occupant::kNothing;
  if (const auto listed = listing.tags.find(head.version()); listed != listing.tags.end()) {
    const bool has_tags = !known.tag.empty() && !listed->second.empty();
    if (has_tags && listed->second == known.tag) co_return Occupant::kOurHead;
    // A `.txn` has a unique name, and finding it costs less than reading a manifest.
    const std::vector<std::string> own = core::own_files_of(head);
    if (!has_tags && listing.version != head.version() && own.size() > 1) {
      CO_ASSIGN_OR_RETURN(const std::string missing, co_await find_missing_file(files, own));
      if (missing.empty()) co_return Occupant::kOurHead;
    }
  }
  const auto stored = co_await read_version(files, head.naming, head.version(), head.state);
  // A repair leaves a damaged manifest where it is, and goes on from a later version.
  const bool left_behind = absl::IsDataLoss(stored.status()) && listing.version > head.version();
  if (absl::IsNotFound(stored.status()) || left_behind) co_return Occupant::kNothing;
  CO_RETURN_IF_ERROR(stored.status());
  if ((*stored)->state->version() == head.state->version()) co_return Occupant::kOurHead;

  CO_RETURN_IF_ERROR(co_await check_may_be_stray(files, head, listing));
  // Only the chain of markers tells a stray from another history, and between two stock writers'
  // versions not even that does.
  const bool chain_can_tell =
      !known.identity.empty() && ((*stored)->frame || head.tip.version() == head.version());
  if (!chain_can_tell) co_return core::table_replaced();
  co_return Occupant::kAnother;
}

Task<absl::StatusOr<core::LineageEvidence>> gather_evidence(const Files& files,
                                                            const core::effect::ListVersions& put,
                                                            const core::VersionListing& listing) {
  const core::KnownHead& known = put.known;
  const core::Candidate& candidate = *put.candidate;
  const std::uint64_t version = candidate.head.version();
  core::LineageEvidence evidence{.has_older_version = listing.tags.size() > 1};
  if (listing.version == version) {
    std::vector<std::string> sample =
        core::inherited_files(*known.head.state, *candidate.head.state, core::Sample::kWide);
    // The files that were found come first, so that one of them is the answer if any is missing.
    const auto was_found = [&put](const std::string& path) {
      return std::ranges::count(put.found_files, path) > 0;
    };
    std::ranges::partition(sample, was_found);
    const auto inherited = find_missing_file(files, std::move(sample));
    const std::vector<std::string> transaction = {
        core::transaction_path(candidate.head.state->header.transaction_file())};
    CO_ASSIGN_OR_RETURN(const std::string own, co_await find_missing_file(files, transaction));
    CO_ASSIGN_OR_RETURN(const std::string kept, co_await inherited);
    evidence.lacks_own_transaction = !own.empty();
    evidence.lacks_inherited_file = !kept.empty();
    evidence.file_has_vanished = was_found(kept);
  }
  const absl::Status identity = co_await check_identity(files, known.identity);
  evidence.identity_changed = is_table_replaced(identity);
  if (!evidence.identity_changed) CO_RETURN_IF_ERROR(identity);

  const bool in_question =
      evidence.identity_changed || evidence.lacks_own_transaction || evidence.lacks_inherited_file;
  if (in_question && listing.version == version) {
    CO_ASSIGN_OR_RETURN(const bool is_ours, co_await holds_manifest_of(files, candidate));
    CO_ASSIGN_OR_RETURN(const auto again, co_await list_versions(files, known.head.naming));
    evidence.ours_is_newest = is_ours && again.version == version;
    evidence.name_holds_another = !is_ours;
  }
  co_return evidence;
}

}  // namespace

Task<absl::StatusOr<core::HeadScan>> scan_same_table(ScanTools tools,
                                                     const core::KnownHead& known) {
  const Files& files = tools.files;
  CO_ASSIGN_OR_RETURN(core::VersionListing listing,
                      co_await list_versions(files, known.head.naming));
  CO_ASSIGN_OR_RETURN(const Occupant occupant, co_await look_for_head(files, known, listing));
  std::string tag = known.tag;
  if (occupant == Occupant::kOurHead && listing.version == known.head.version())
    tag = listing.tags.at(listing.version);
  if (occupant != Occupant::kOurHead && known.head.state->exists() && !known.identity.empty()) {
    CO_RETURN_IF_ERROR(co_await check_identity(files, known.identity));
  }
  CO_ASSIGN_OR_RETURN(core::HeadScan scan,
                      co_await scan_head(tools, known.head, std::move(listing)));
  // The scan may have listed again, and that listing's tag has not been checked.
  if (scan.head.version() == known.head.version()) scan.tag = std::move(tag);
  co_return scan;
}

Task<absl::Status> check_same_table(ScanTools tools, const core::KnownHead& known) {
  const Files& files = tools.files;
  CO_RETURN_IF_ERROR(co_await check_identity(files, known.identity));
  CO_ASSIGN_OR_RETURN(auto listing, co_await list_versions(files, known.head.naming));
  CO_ASSIGN_OR_RETURN(const Occupant occupant, co_await look_for_head(files, known, listing));
  if (occupant == Occupant::kOurHead) co_return absl::OkStatus();
  const auto scan = co_await scan_head(tools, known.head, listing);
  co_return scan.status();
}

Task<core::event::VersionsListed> list_after_put(const Files& files,
                                                 const core::effect::ListVersions& put) {
  const core::KnownHead& known = put.known;
  core::event::VersionsListed listed;
  listed.listing = co_await list_versions(files, known.head.naming);
  if (!listed.listing.ok()) co_return listed;
  const absl::StatusOr<Occupant> occupant = co_await look_for_head(files, known, *listed.listing);
  if (occupant.ok() && *occupant == Occupant::kOurHead) co_return listed;

  // Even if the table is known to be another, it matters whether our manifest lies on top of it.
  if (!occupant.ok() && !is_table_replaced(occupant.status())) {
    listed.listing = occupant.status();
    co_return listed;
  }
  const auto evidence = co_await gather_evidence(files, put, *listed.listing);
  if (!evidence.ok()) {
    listed.listing = evidence.status();
    co_return listed;
  }
  const core::LineageVerdict lineage = core::lineage_of(*evidence);
  if (lineage != core::LineageVerdict::kSameTable || !occupant.ok())
    listed.listing = core::table_replaced();
  listed.is_orphan = lineage == core::LineageVerdict::kOrphan;
  listed.name_holds_another = evidence->name_holds_another;
  co_return listed;
}

Task<absl::Status> check_scan_was_of_same_table(const Files& files,
                                                const core::effect::ReadChain& put,
                                                const core::HeadScan& scan) {
  const core::KnownHead& known = put.known;
  CO_RETURN_IF_ERROR(co_await check_identity(files, known.identity));
  // A backup has the same identity, but a rival's manifest that has landed on it lacks files.
  auto inherited = core::inherited_files(*known.head.state, *scan.head.state, core::Sample::kEnds);
  std::erase_if(inherited, [&put](const std::string& path) {
    return std::ranges::count(put.found_files, path) == 0;
  });
  CO_ASSIGN_OR_RETURN(const std::string missing, co_await find_missing_file(files, inherited));
  if (missing.empty()) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(const auto listing, co_await list_versions(files, scan.head.naming));
  if (listing.version <= scan.head.version()) co_return core::table_replaced();
  co_return absl::UnavailableError(missing +
                                   " is missing, perhaps through a later version's cleanup");
}

Task<absl::StatusOr<std::string>> find_missing_file(const Files& files,
                                                    std::vector<std::string> paths) {
  if (paths.empty()) co_return std::string();
  const auto sizes = co_await files.measure(paths);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (absl::IsNotFound(sizes[i].status())) co_return paths[i];
    CO_RETURN_IF_ERROR(sizes[i].status());
  }
  co_return std::string();
}

}  // namespace tiltyard::io
