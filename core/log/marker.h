// The marker: a note in each manifest's table metadata of where the log ends. Manifests name no
// parent, but Lance's writers carry this note forward, so it chains versions together.
#pragma once

#include <absl/status/statusor.h>

#include "tiltyard/log.pb.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

inline constexpr const char* kMarkerKey = "tiltyard.log";

void set_marker(pb::Manifest& manifest, const pb::LogMarker& marker);
/// A marker of version 0 if the manifest has none. Fails if it has one that cannot be read, or
/// that no log could have reached by that version.
absl::StatusOr<pb::LogMarker> marker_of(const pb::Manifest& manifest);

}  // namespace tiltyard::core
