#include "tools/common/nested_tables.h"

#include <filesystem>
#include <string_view>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "io/async/block_on.h"
#include "io/store/find_file.h"
#include "io/store/storage.h"
#include "io/table/versions.h"

namespace tiltyard::tools {
namespace {

/// The table's folder, if `path` is that of a manifest. Otherwise empty.
std::string table_of_manifest(const std::filesystem::path& path) {
  const bool is_manifest = path.parent_path().filename() == core::kVersionsFolder &&
                           core::parse_manifest_name(path.filename().string());
  return is_manifest ? path.parent_path().parent_path() : "";
}

/// Branches, and the flushed generations of a MemWAL, are datasets that belong to their table.
bool is_in_own_table(std::string_view path) {
  return path.starts_with("tree/") || path.starts_with("_mem_wal/");
}

}  // namespace

absl::StatusOr<bool> is_table(const TableArguments& folder) {
  io::Storage storage(1);
  ASSIGN_OR_RETURN(const auto store, storage.open(folder.location, {.settings = folder.storage}));
  ASSIGN_OR_RETURN(
      const core::VersionListing latest,
      io::block_on(store, [](const io::Files& files) { return io::list_versions(files); }));
  return latest.version != 0;
}

absl::StatusOr<std::optional<std::string>> find_table_inside(const TableArguments& folder,
                                                             bool with_branches) {
  const auto is_of_another = [with_branches](std::string_view path) {
    return (with_branches || !is_in_own_table(path)) && !table_of_manifest(path).empty();
  };
  ASSIGN_OR_RETURN(const auto manifest,
                   io::find_file(folder.location, folder.storage, is_of_another));
  if (!manifest) return std::nullopt;
  return table_of_manifest(*manifest);
}

absl::Status check_can_drop(const TableArguments& table) {
  ASSIGN_OR_RETURN(const auto inner, find_table_inside(table, /*with_branches=*/false));
  if (!inner) return absl::OkStatus();
  return core::invalid("%s holds the table %s, which has to be moved or dropped first",
                       table.location, *inner);
}

}  // namespace tiltyard::tools
