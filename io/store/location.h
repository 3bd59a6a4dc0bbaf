// Paths and URIs, as all stores understand them.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace tiltyard::io {

/// Returns the one canonical spelling of a location: an absolute path, or a URI, with no slash at
/// the end.
absl::StatusOr<std::string> canonical_location(std::string_view location);

/// The part before "://", in lower case. Empty for a plain path.
std::string scheme_of(std::string_view location);

/// Whether `path` is an absolute path or a URI, and so not relative to a store's root.
bool is_absolute(std::string_view path);

/// Refuses any path that could lead outside the root: one that is absolute, or has a NUL or an
/// empty, "." or ".." part.
absl::Status check_under_root(std::string_view path);

/// Returns `canonical_location(location)`, but refuses a location whose scheme differs from that of
/// `root`.
absl::StatusOr<std::string> canonical_location_like(std::string_view root,
                                                    std::string_view location);

/// Decodes each %XX once. Unlike the decoding of forms, it leaves "+" as it is.
absl::StatusOr<std::string> percent_decode(std::string_view text);

}  // namespace tiltyard::io
