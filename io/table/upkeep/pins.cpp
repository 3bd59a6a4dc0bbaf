#include "io/table/upkeep/pins.h"

#include <string>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/upkeep/refs.h"
#include "io/table/upkeep/leases.h"

namespace tiltyard::io {
namespace {

Task<absl::StatusOr<core::RefFiles>> read_refs(const Files& files, std::string folder) {
  const Listing listing{.folder = folder};
  CO_ASSIGN_OR_RETURN(std::vector<Entry> entries, co_await files.list(listing));
  std::erase_if(entries, [](const Entry& entry) { return !entry.name.ends_with(".json"); });
  core::RefFiles refs;
  if (entries.empty()) co_return refs;
  std::vector<std::string> paths;
  paths.reserve(entries.size());
  for (const Entry& entry : entries) paths.push_back(folder + '/' + entry.name);
  auto contents = co_await files.read_each(paths, Range::whole(core::kMiB));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (absl::IsNotFound(contents[i].status())) continue;
    CO_RETURN_IF_ERROR(check_read_whole(contents[i], paths[i]));
    refs.emplace(entries[i].name, std::move(contents[i]->bytes));
  }
  co_return refs;
}

Task<absl::Status> check_none_is_detached(const Files& files) {
  const Listing listing{.folder = core::kVersionsFolder, .after = "d", .limit = 1};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
  if (entries.empty() || !entries.front().name.starts_with('d')) co_return absl::OkStatus();
  co_return core::incompatible("%s/%s is a detached version, which may need any file",
                               core::kVersionsFolder, entries.front().name);
}

}  // namespace

Task<absl::StatusOr<Pins>> read_pins(const Files& files, absl::Time now) {
  const auto tags = read_refs(files, core::kTagsFolder);
  const auto branches = read_refs(files, core::kBranchesFolder);
  const auto detached = check_none_is_detached(files);
  Pins pins;
  CO_ASSIGN_OR_RETURN(pins.leases, co_await list_leases(files));
  CO_ASSIGN_OR_RETURN(const core::RefFiles tag_files, co_await tags);
  CO_ASSIGN_OR_RETURN(const core::RefFiles branch_files, co_await branches);
  CO_RETURN_IF_ERROR(co_await detached);
  CO_ASSIGN_OR_RETURN(pins.referenced, core::referenced_versions(tag_files, branch_files));
  pins.versions = pins.referenced;
  for (const core::LeaseFile& lease : pins.leases) {
    if (lease.ends > now) pins.versions.insert(lease.id.version);
  }
  co_return pins;
}

}  // namespace tiltyard::io
