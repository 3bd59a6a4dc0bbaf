#include "io/table/upkeep/leases.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/upkeep/expiry_state.h"
#include "io/table/upkeep/expiry_store.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

/// Whether a lease was in force before `file` took over from it.
enum class Continuity : std::uint8_t { kUnbroken, kNew };

Task<absl::StatusOr<core::StatePtr>> read_leased_version(const Files& files, core::Head head,
                                                         std::uint64_t version,
                                                         Continuity continuity) {
  ExpiryStore expiry(files);
  CO_RETURN_IF_ERROR((co_await expiry.load(head)).status());
  // Whoever marked it will yet see a lease that is older than the mark.
  const bool is_marked = continuity == Continuity::kNew &&
                         std::ranges::binary_search(expiry.state().marked(), version);
  if (is_marked || core::has_expired(expiry.state(), version))
    co_return absl::NotFoundError(absl::StrFormat("version %d has expired", version));
  if (version == head.version()) co_return head.state;
  const auto stored = co_await read_version_of(files, head, version);
  if (absl::IsNotFound(stored.status()))
    co_return absl::NotFoundError(absl::StrFormat("the table has no version %d", version));
  CO_RETURN_IF_ERROR(stored.status());
  co_return (*stored)->state;
}

}  // namespace

Task<absl::StatusOr<std::vector<core::LeaseFile>>> list_leases(const Files& files) {
  const Listing listing{.folder = core::kLeasesFolder};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
  std::vector<core::LeaseFile> leases;
  for (const Entry& entry : entries) {
    if (const auto lease = core::LeaseFile::parse(entry.name)) {
      leases.push_back(*lease);
    } else if (entry.name.find(".lease") != std::string::npos) {
      co_return core::unsupported("%s/%s is of a later format", core::kLeasesFolder, entry.name);
    }
  }
  co_return leases;
}

Task<absl::StatusOr<core::StatePtr>> keep_lease(const Files& files, core::Head head,
                                                core::LeaseId id, absl::Duration duration,
                                                WallClock now) {
  CO_ASSIGN_OR_RETURN(std::vector<core::LeaseFile> earlier, co_await list_leases(files));
  // Expiry removes ended leases too, but a table without upkeep has none.
  std::vector<std::string> unwanted;
  for (const core::LeaseFile& lease : earlier) {
    if (lease.id != id && lease.ends <= now()) unwanted.push_back(lease.path());
  }
  const std::size_t in_force = earlier.size() - unwanted.size();
  std::erase_if(earlier, [&id](const core::LeaseFile& lease) { return lease.id != id; });
  if (earlier.empty() && in_force >= core::kMaxLeases)
    co_return absl::ResourceExhaustedError(absl::StrFormat("the table has %d leases", in_force));
  std::ranges::sort(earlier, {}, &core::LeaseFile::ends);

  const core::LeaseFile lease{id, now() + duration};
  const std::vector<File> file = {{lease.path(), one_piece("")}};
  CO_RETURN_IF_ERROR(co_await files.write(file));
  const bool is_unbroken = !earlier.empty() && earlier.back().ends > now();
  auto version = co_await read_leased_version(
      files, head, id.version, is_unbroken ? Continuity::kUnbroken : Continuity::kNew);

  if (absl::IsNotFound(version.status()) || (!version.ok() && !is_unbroken)) {
    unwanted.push_back(lease.path());
  } else if (version.ok()) {
    // The last file stays, or a listing that is under way could miss both it and the new one.
    if (is_unbroken && earlier.back().ends < lease.ends) earlier.pop_back();
    for (const core::LeaseFile& old : earlier) unwanted.push_back(old.path());
    std::erase(unwanted, lease.path());
  }
  // A file that stays behind ends by itself.
  if (!unwanted.empty()) (co_await files.remove(std::move(unwanted))).IgnoreError();
  co_return version;
}

Task<absl::Status> release_lease(const Files& files, core::LeaseId id) {
  CO_ASSIGN_OR_RETURN(const std::vector<core::LeaseFile> leases, co_await list_leases(files));
  std::vector<std::string> paths;
  for (const core::LeaseFile& lease : leases) {
    if (lease.id == id) paths.push_back(lease.path());
  }
  co_return co_await files.remove(std::move(paths));
}

}  // namespace tiltyard::io
