// Takes, renews and releases leases.
//
// A taker writes its lease and then reads the state of expiry. Expiry marks versions in its state
// and then reads the leases. So at least one of the two sees the other.
#pragma once

#include <functional>
#include <vector>

#include <absl/time/time.h>

#include "core/table/head.h"
#include "core/upkeep/lease.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

using WallClock = std::function<absl::Time()>;

/// Those that have ended too.
Task<absl::StatusOr<std::vector<core::LeaseFile>>> list_leases(const Files& files);

/// Takes or renews a lease, and returns its version. NotFound if that is gone, or is recorded to
/// go. `head` is any version of the table.
Task<absl::StatusOr<core::StatePtr>> keep_lease(const Files& files, core::Head head,
                                                core::LeaseId id, absl::Duration duration,
                                                WallClock now);

Task<absl::Status> release_lease(const Files& files, core::LeaseId id);

}  // namespace tiltyard::io
