// A version as found in the store, and how to tell that it is really an ancestor of the head.
//
// Cleanup frees the names of old versions, so a writer that was behind can create a manifest that
// nobody ever built on: a stray. Only the chain of markers tells it from a real version.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

struct ManifestFile;

/// A version's place in the chain of markers.
struct Link {
  static Link of(const Frame& frame);

  /// Whether `parent` can be the version that this one was built on.
  bool follows(const Link& parent) const;

  std::uint64_t version = 0;
  /// `group` is the one that this version's marker names. `inherited_group` is the one that the log
  /// ended with before this version. They differ only if tiltyard published it.
  std::string group;
  std::string inherited_group;
  /// The version that `inherited_group` was published as.
  std::uint64_t inherited_version = 0;
  /// tiltyard published the version, so it has a log frame.
  bool framed = false;
  /// The version is another writer's, and its operation may have rolled the marker back or erased
  /// it.
  bool resets_marker = false;
};

/// tiltyard's own parts of a manifest, as far as they are sound.
struct ManifestLog {
  static ManifestLog of(const ManifestFile& file);

  /// Null unless the manifest starts with a sound frame of its version.
  FramePtr frame;
  /// That frame's marker, or else the manifest's if it can be read.
  std::optional<pb::LogMarker> marker;
  absl::Status fault;
};

struct StoredVersion {
  /// Fails unless `bytes` are a sound manifest of version `number`.
  static absl::StatusOr<StoredVersion> parse(std::uint64_t number, std::string_view bytes,
                                             const FragmentList& similar);

  std::uint64_t number() const { return state->header.version(); }
  Link link() const;
  /// Whether `parent` can be the version that this one was built on. Beyond what `Link::follows`
  /// checks, an UpdateConfig must have its parent's fragments and columns.
  bool follows(const StoredVersion& parent) const;

  StatePtr state;
  pb::LogMarker marker;
  /// Null unless tiltyard published the version.
  FramePtr frame;
  /// For another writer's version, its transaction, if that can be read.
  std::optional<pb::Transaction> transaction;
};

using VersionPtr = std::shared_ptr<const StoredVersion>;

}  // namespace tiltyard::core
