#include "io/table/drop.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/log/segment.h"
#include "core/upkeep/lease.h"
#include "io/store/location.h"
#include "io/table/identity.h"

namespace tiltyard::io {
namespace {

/// How often manifests are removed before a writer that keeps adding them is given up on.
constexpr int kDropPasses = 64;
constexpr std::size_t kTransactionsLookedAt = 64;

/// Branches, in `tree`, go before the files that they share. The folders by which `holds_a_table`
/// recognizes an unfinished drop go last.
constexpr std::array kFoldersOfATable = {core::kVersionsFolder,
                                         "tree",
                                         "_refs",
                                         core::kViewsFolder,
                                         "_mem_wal",
                                         "_blobs",
                                         "_fri",
                                         "_indices",
                                         "_deletions",
                                         "data",
                                         core::kTransactionsFolder,
                                         "_tiltyard"};

/// Lance's oldest releases kept a copy of the newest manifest here.
constexpr const char* kLatestManifestPath = "_latest.manifest";

/// The paths of the manifests, by version. It takes either naming, since a damaged table that mixes
/// them must be dropped too.
Task<absl::StatusOr<std::multimap<std::uint64_t, std::string>>> list_manifests(const Files& files) {
  const Listing listing{.folder = core::kVersionsFolder};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
  std::multimap<std::uint64_t, std::string> manifests;
  for (const Entry& entry : entries) {
    if (const auto name = core::parse_manifest_name(entry.name))
      manifests.emplace(name->version, listing.folder + "/" + entry.name);
  }
  co_return manifests;
}

/// Folders with a table's names are not enough, since a mistyped path may well have some.
Task<absl::StatusOr<bool>> holds_a_table(const Files& files) {
  CO_ASSIGN_OR_RETURN(const auto manifests, co_await list_manifests(files));
  if (!manifests.empty()) co_return true;
  const std::array ours = {"_tiltyard", core::kLogFolder};
  for (const char* folder : ours) {
    const Listing listing{.folder = folder, .limit = 1};
    CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
    if (!entries.empty()) co_return true;
  }
  const Listing listing{.folder = core::kTransactionsFolder, .limit = kTransactionsLookedAt};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files.list(listing));
  co_return std::ranges::any_of(entries,
                                [](const Entry& entry) { return entry.name.ends_with(".txn"); });
}

/// The newest goes last, so that the table never shows an older version.
Task<absl::Status> remove_manifests(const Files& files,
                                    std::multimap<std::uint64_t, std::string> manifests) {
  // A coordinator whose manifest has no parent takes that for cleanup, unless the identity is gone.
  std::vector<std::string> older = {kIdentityPath, kLatestManifestPath};
  for (auto& [version, path] : manifests) older.push_back(std::move(path));
  const std::vector<std::string> newest = {std::move(older.back())};
  older.pop_back();
  CO_RETURN_IF_ERROR(co_await files.remove(std::move(older)));
  co_return co_await files.remove(newest);
}

}  // namespace

absl::Status check_has_no_linked_folder(const std::string& location) {
  if (!scheme_of(location).empty()) return absl::OkStatus();
  for (const char* folder : kFoldersOfATable) {
    std::error_code missing;
    if (std::filesystem::is_symlink(location + "/" + folder, missing)) {
      return core::invalid(
          "%s is a link, so its files may be another table's. Remove the link, or put the folder "
          "in its place",
          folder);
    }
  }
  return absl::OkStatus();
}

Task<absl::Status> drop_table(const Files& files) {
  CO_ASSIGN_OR_RETURN(const bool found, co_await holds_a_table(files));
  if (!found) co_return absl::NotFoundError("there is no table");

  // No other file goes while a manifest is listed, and the last word is a listing that shows none.
  bool swept = false;
  for (int pass = 0; pass < kDropPasses; ++pass) {
    CO_ASSIGN_OR_RETURN(auto manifests, co_await list_manifests(files));
    if (!manifests.empty()) {
      swept = false;
      CO_RETURN_IF_ERROR(co_await remove_manifests(files, std::move(manifests)));
      continue;
    }
    if (std::exchange(swept, true)) co_return absl::OkStatus();
    for (const char* folder : kFoldersOfATable) {
      CO_RETURN_IF_ERROR(co_await files.remove_folder(folder));
    }
  }
  co_return absl::UnavailableError(
      "another writer keeps adding versions to the table. Stop it, and drop the table again");
}

}  // namespace tiltyard::io
