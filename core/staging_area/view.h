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
  /// What those of its deletion files hold that are the stages' doing, and so are not stored.
  std::shared_ptr<const Deletions> unstored = std::make_shared<const Deletions>();
};

struct NextView {
  View view;
  /// The operation as it was applied.
  pb::Transaction applied;
};

/// Applies `change` the way that the builder would, in the version after `pinned`. `deletions` has
/// the files of the fragments that it takes rows from. `seed` is random, and names the new view.
absl::StatusOr<NextView> advance(const View& view, const Change& change, const TableState& pinned,
                                 const Deletions& deletions, const std::string& seed);

/// The deletion files that must be stored before Lance can scan the view.
std::vector<NewFile> unstored_files(const View& view);
/// The bare message. Indices have no place in it.
std::string serialized_manifest(const View& view);
/// Nothing if the view is a committed version.
std::optional<NewFile> detached_manifest(const View& view);

}  // namespace tiltyard::core
