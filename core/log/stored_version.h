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

/// A version's place in the chain of markers.
struct Link {
  static Link of(const Frame& frame);

  /// Whether `parent` can be the version that this one was built on.
  bool follows(const Link& parent) const;

  std::uint64_t version = 0;
  /// The group that its marker names, and the one that its parent's log ended with.
  std::string group;
  std::string inherited_group;
  /// The version that `inherited_group` was published as.
  std::uint64_t inherited_version = 0;
  /// tiltyard published it.
  bool framed = false;
  /// Another writer's operation that can roll the marker back or erase it.
  bool resets_marker = false;
};

struct StoredVersion {
  /// Fails unless `bytes` are a sound manifest of version `number`.
  static absl::StatusOr<StoredVersion> parse(std::uint64_t number, std::string_view bytes,
                                             const FragmentList& similar);

  std::uint64_t number() const { return state->header.version(); }
  Link link() const;
  /// As `Link::follows`, but where the marker says nothing, the contents may.
  bool follows(const StoredVersion& parent) const;

  StatePtr state;
  pb::LogMarker marker;
  /// Set if tiltyard published it.
  FramePtr frame;
  /// Otherwise its writer's transaction, if that can be read.
  std::optional<pb::Transaction> transaction;
};

using VersionPtr = std::shared_ptr<const StoredVersion>;

}  // namespace tiltyard::core
