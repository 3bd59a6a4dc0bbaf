// Reads a table's manifests from old to new, across holes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "core/table/head.h"
#include "core/table/manifest_file.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// It gives whatever lies under a version's name, which may be a stray. It reads only the part that
/// Lance does, so a damaged frame does not stop it. A flag that is not known here does, since such
/// a manifest may name files in a way that is not known either.
class ManifestReader {
 public:
  /// Empty if there is no such manifest.
  using Result = absl::StatusOr<std::optional<core::ManifestFile>>;

  ManifestReader(const Files& files, const core::Head& head)
      : files_(&files), naming_(head.naming), similar_(head.state) {}

  Task<Result> at(std::uint64_t version);
  /// The first that exists from `first` to `last`. It reads ahead as long as it is asked for more.
  Task<Result> first_from(std::uint64_t first, std::uint64_t last);

 private:
  /// The first version from `version` on that is not known to be missing.
  std::uint64_t skip_missing(std::uint64_t version) const;
  Task<Nothing> read_ahead(std::uint64_t first, std::uint64_t last);
  Task<absl::Status> list();

  const Files* files_;
  core::Naming naming_;
  core::StatePtr similar_;
  std::size_t width_ = 1;
  std::map<std::uint64_t, absl::StatusOr<Contents>> fetched_;
  /// The versions that were listed, once one was found missing.
  std::optional<std::set<std::uint64_t>> listed_;
};

}  // namespace tiltyard::io
