// Finding and reading a table's manifests. `files` must outlive each task.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/paths.h"
#include "core/log/head_scan.h"
#include "core/log/stored_version.h"
#include "core/table/head.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Finds the newest version. Under V2 naming that needs only the first few names, so a right guess
/// at the naming saves a listing.
Task<absl::StatusOr<core::VersionListing>> list_versions(const Files& files,
                                                         core::Naming likely = core::Naming::kV2);

/// Older writers keep a version's transaction in its file alone. Nothing if that is gone or
/// damaged.
Task<absl::StatusOr<std::optional<pb::Transaction>>> read_transaction_file(const Files& files,
                                                                           std::string name);

/// What lies under the version's name, which may be a stray. NotFound if nothing does. The result
/// shares what fragments it can with `similar`, which may be null.
Task<absl::StatusOr<core::VersionPtr>> read_version(const Files& files, core::Naming naming,
                                                    std::uint64_t number, core::StatePtr similar);

/// Reads a version of the table whose head was `head`. If that is from before the table was made,
/// a listing first finds how its manifests are named.
Task<absl::StatusOr<core::VersionPtr>> read_version_of(const Files& files, core::Head head,
                                                       std::uint64_t number);

/// Checks that `head`, which has a frame and was listed as the newest, is part of the table.
/// Between the listing and the read, cleanup may have removed it and a stray taken its name.
/// NotFound if that cannot be ruled out.
Task<absl::Status> confirm_head(const Files& files, core::Naming naming,
                                const core::StoredVersion& head);

/// How many manifests the size of `similar` may be read together, `limit` at most.
std::size_t versions_that_fit(const core::TableState& similar, std::size_t limit);

/// Reads ahead for a walk down through the versions. Each read takes twice as many as the last.
class VersionWindow {
 public:
  struct Widths {
    std::size_t first;
    std::size_t most;
  };

  VersionWindow(const Files& files, core::Naming naming, core::StatePtr similar, Widths widths)
      : files_(&files), naming_(naming), similar_(std::move(similar)), widths_(widths) {}

  /// Saves reading these.
  void offer(const std::vector<core::VersionPtr>& versions);
  /// Gives what `read_version` would. No version below `lowest` will be asked for.
  Task<absl::StatusOr<core::VersionPtr>> get(std::uint64_t number, std::uint64_t lowest);
  /// Those that were read last.
  std::vector<core::VersionPtr> versions() const;

 private:
  const Files* files_;
  core::Naming naming_;
  core::StatePtr similar_;
  Widths widths_;
  std::map<std::uint64_t, absl::StatusOr<core::VersionPtr>> read_;
};

}  // namespace tiltyard::io
