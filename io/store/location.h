// Paths and URIs, as all stores understand them.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace tiltyard::io {

/// One spelling for each place: an absolute path, or a URI, with no slash at the end.
absl::StatusOr<std::string> canonical_location(std::string_view location);

/// What stands before "://", in lower case. Empty for a plain path.
std::string scheme_of(std::string_view location);

/// Whether `path` is an absolute path or a URI, and so not relative to a store's root.
bool is_absolute(std::string_view path);

/// Refuses a path that could name anything but a place under the root.
absl::Status check_under_root(std::string_view path);

/// `canonical_location`, for a place that must lie in the same kind of store as `root`.
absl::StatusOr<std::string> canonical_location_like(std::string_view root,
                                                    std::string_view location);

/// Nothing is decoded twice, and "+" stays as it is.
absl::StatusOr<std::string> percent_decode(std::string_view text);

}  // namespace tiltyard::io
