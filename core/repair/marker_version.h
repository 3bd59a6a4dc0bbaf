// A version that changes nothing but the marker. Manifests are immutable, so that is how a repair
// corrects one.
#pragma once

#include <chrono>
#include <string>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/table/table_state.h"
#include "tiltyard/log.pb.h"

namespace tiltyard::core {

struct MarkerVersion {
  NewFile transaction;
  Pieces manifest;
};

/// The version after `head`. It has no frame, and reads like a stock writer's update of the table's
/// metadata. A `tip` of version 0 removes the marker.
absl::StatusOr<MarkerVersion> encode_marker_version(const StatePtr& head, const pb::LogMarker& tip,
                                                    const std::string& uuid,
                                                    std::chrono::nanoseconds timestamp);

}  // namespace tiltyard::core
