// Looks at the store that fail, with `core::table_replaced`, unless it still holds the table that
// is known. core/publish/lineage.h has the reasoning. Arguments must outlive each task.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/manifest/candidate.h"
#include "core/publish/events.h"
#include "core/publish/known_head.h"
#include "io/table/head_scan.h"

namespace tiltyard::io {

/// What has happened since the known head.
Task<absl::StatusOr<core::HeadScan>> scan_same_table(ScanTools tools, const core::KnownHead& known);

/// Only checks. It reads no later version while the known head is still in the store.
Task<absl::Status> check_same_table(ScanTools tools, const core::KnownHead& known);

/// Lists the versions after a put, and tells whether they are still those of the known table.
Task<core::event::VersionsListed> list_after_put(const Files& files,
                                                 const core::effect::ListVersions& put);

/// Checks that the table was not replaced between the listing after a put and the scan of its
/// chain.
Task<absl::Status> check_scan_was_of_same_table(const Files& files,
                                                const core::effect::ReadChain& put,
                                                const core::HeadScan& scan);

/// The first of the files that does not exist. Empty if all do.
Task<absl::StatusOr<std::string>> find_missing_file(const Files& files,
                                                    std::vector<std::string> paths);

}  // namespace tiltyard::io
