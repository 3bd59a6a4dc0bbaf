// Searches a folder or an `s3://` prefix at every depth, which a `Store` does not. These calls
// block, and follow no link. Their `settings` are those of `StoreOptions`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace tiltyard::io {

using PathFilter = std::function<bool(std::string_view path)>;

/// Returns some file whose path from `location` is `wanted`, if there is one.
absl::StatusOr<std::optional<std::string>> find_file(
    std::string_view location, const std::map<std::string, std::string>& settings,
    const PathFilter& wanted);

/// Is given a folder's path, and the names of the folders in it. Those that it removes are skipped.
using FolderVisitor =
    std::function<absl::Status(const std::string& path, std::vector<std::string>& children)>;

/// Visits `location`, whose path is empty, and the folders under it. It stops at the first error.
absl::Status walk_folders(std::string_view location,
                          const std::map<std::string, std::string>& settings,
                          const FolderVisitor& visit);

}  // namespace tiltyard::io
