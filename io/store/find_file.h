// Searches a folder at every depth, which a `Store` does not.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace tiltyard::io {

using PathFilter = std::function<bool(std::string_view path)>;

/// Returns some file under a folder or an `s3://` prefix whose path from there is `wanted`, if
/// there is one. It blocks, and follows no link. `settings` are those of `StoreOptions`.
absl::StatusOr<std::optional<std::string>> find_file(
    std::string_view location, const std::map<std::string, std::string>& settings,
    const PathFilter& wanted);

}  // namespace tiltyard::io
