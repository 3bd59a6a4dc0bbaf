// Finds a table's head and the end of its log, by following the chain of markers down from the
// latest version.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/table/head.h"
#include "io/table/archive/archive.h"
#include "io/table/versions.h"

namespace tiltyard::io {

struct ScanTools {
  const Files& files;
  /// It is listed again only when that saves work or the chain is broken.
  Archive& archive;
  std::size_t versions_read_at_once = 32;
};

/// For when another manifest has been read under the name of `known`. While that version is the
/// latest, cleanup leaves it alone, so the table was replaced. Otherwise the manifest may be a
/// stray. A `listing` that ends at that version is renewed first, since the table may have moved
/// on.
Task<absl::Status> check_may_be_stray(const Files& files, const core::Head& known,
                                      core::VersionListing& listing);

/// What has happened since `known`, which is a default Head when nothing is known. `latest` saves a
/// listing if one was just made. A table counts as replaced if it is behind `known` or its own
/// archive, or if its chain does not lead back to them.
Task<absl::StatusOr<core::HeadScan>> scan_head(
    ScanTools tools, core::Head known, std::optional<core::VersionListing> latest = std::nullopt);

}  // namespace tiltyard::io
