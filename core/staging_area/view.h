// A table as it would be with some stages committed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/change/change.h"
#include "core/table/deletions.h"

namespace tiltyard::core {

struct View {
  /// Numbered as a detached version, unless nothing is staged.
  StatePtr state;
  /// The contents of the deletion files that stages gave to the view's fragments. They are kept
  /// here because they are written to the store only on demand.
  std::shared_ptr<const Deletions> unstored = std::make_shared<const Deletions>();
};

struct NextView {
  View view;
  /// The operation as it was applied.
  pb::Transaction applied;
};

/// Applies `change` the way that the builder would, in the version after `pinned`. `deletions` has
/// the files of the fragments that it takes rows from. `seed` is random, and names the new view.
absl::StatusOr<NextView> next_view(const View& view, const Change& change, const TableState& pinned,
                                   const Deletions& deletions, const std::string& seed);

/// The deletion files that must be stored before Lance can scan the view.
std::vector<NewFile> unstored_files(const View& view);
/// The view as an encoded `pb::Manifest`, without a file's sections and footer, and so without
/// indices.
std::string serialized_manifest(const View& view);
/// The view as the manifest file of a detached version. Nothing if the view is a committed version.
std::optional<NewFile> detached_manifest(const View& view);

}  // namespace tiltyard::core
