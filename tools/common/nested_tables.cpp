#include "tools/common/nested_tables.h"

#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

#include <absl/strings/strip.h>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/upkeep/lease.h"
#include "io/async/block_on.h"
#include "io/store/location.h"
#include "io/store/storage.h"
#include "io/store/walk.h"
#include "io/table/versions.h"

namespace tiltyard::tools {
namespace {

/// The table's folder, if `path` is that of a manifest. Otherwise empty.
std::string table_of_manifest(const std::filesystem::path& path) {
  const bool is_manifest = path.parent_path().filename() == core::kVersionsFolder &&
                           core::parse_manifest_name(path.filename().string());
  return is_manifest ? path.parent_path().parent_path() : "";
}

template <class Read>
auto read_from(const TableArguments& folder, const Read& read)
    -> decltype(io::block_on(nullptr, read)) {
  io::Storage storage(1);
  ASSIGN_OR_RETURN(const auto store, storage.open(folder.location, {.settings = folder.storage}));
  return io::block_on(store, read);
}

/// Lance keeps the branch `a/b` in `tree/a/b`, and records it in `_refs/branches/a%2Fb.json`.
absl::StatusOr<std::set<std::string>> folders_of_branches(const TableArguments& table) {
  const auto list = [](const io::Files& files) -> io::Task<absl::StatusOr<std::vector<io::Entry>>> {
    const io::Listing listing{.folder = "_refs/branches"};
    co_return co_await files.list(listing);
  };
  ASSIGN_OR_RETURN(const auto records, read_from(table, list));
  std::set<std::string> folders;
  for (const io::Entry& record : records) {
    // A name that does not decode is no record of Lance's.
    const auto name = io::percent_decode(std::string(absl::StripSuffix(record.name, ".json")));
    if (name.ok()) folders.insert("tree/" + *name);
  }
  return folders;
}

absl::StatusOr<std::optional<std::string>> find_table(const TableArguments& folder,
                                                      const io::PathFilter& is_wanted) {
  ASSIGN_OR_RETURN(const auto manifest,
                   io::find_file(folder.location, folder.storage, [&](std::string_view path) {
                     const std::string table = table_of_manifest(path);
                     return !table.empty() && is_wanted(table);
                   }));
  if (!manifest) return std::nullopt;
  return table_of_manifest(*manifest);
}

absl::Status check_is_no_branch(const TableArguments& table) {
  ASSIGN_OR_RETURN(const std::string location, io::canonical_location(table.location));
  for (auto at = location.find("/tree/", 1); at != std::string::npos;
       at = location.find("/tree/", at + 1)) {
    const std::string outer = location.substr(0, at);
    if (outer.ends_with('/')) continue;  // It is a bucket that is called "tree".
    ASSIGN_OR_RETURN(const auto branches, folders_of_branches({outer, table.storage}));
    if (branches.contains(location.substr(at + 1))) {
      return core::invalid(
          "%s is a branch of %s. Delete it with Lance, which knows what else depends on it",
          table.location, outer);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> is_table(const TableArguments& folder) {
  ASSIGN_OR_RETURN(const core::VersionListing latest, read_from(folder, [](const io::Files& files) {
                     return io::list_versions(files);
                   }));
  return latest.version != 0;
}

absl::StatusOr<std::optional<std::string>> find_table_inside(const TableArguments& folder) {
  return find_table(folder, [](std::string_view /*table*/) { return true; });
}

absl::Status check_can_drop(const TableArguments& table) {
  RETURN_IF_ERROR(check_is_no_branch(table));
  ASSIGN_OR_RETURN(const auto branches, folders_of_branches(table));
  // Branches, views, a MemWAL's flushed generations and older blob columns are datasets too.
  const auto is_another = [&branches](std::string_view inner) {
    return !branches.contains(std::string(inner)) && !inner.starts_with("_mem_wal/") &&
           !inner.starts_with(std::string(core::kViewsFolder) + '/') && inner != "_blobs";
  };
  ASSIGN_OR_RETURN(const auto inner, find_table(table, is_another));
  if (!inner) return absl::OkStatus();
  return core::invalid("%s holds the table %s, which has to be moved or dropped first",
                       table.location, *inner);
}

}  // namespace tiltyard::tools
