// A committed change, to and from its form in the log.
#pragma once

#include <absl/status/statusor.h>

#include "core/change/change.h"
#include "tiltyard/log.pb.h"

namespace tiltyard::core {

pb::AppliedChange to_applied(const Change& change);
absl::StatusOr<Change> from_applied(const pb::AppliedChange& applied);

}  // namespace tiltyard::core
