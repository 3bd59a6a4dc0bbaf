// The versions that tags, branches and leases keep.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include <absl/time/time.h>

#include "core/upkeep/lease.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

struct Pins {
  std::set<std::uint64_t> versions;
  /// Those of them that a tag or a branch keeps.
  std::set<std::uint64_t> referenced;
  /// Those that have ended too.
  std::vector<core::LeaseFile> leases;
};

/// Fails if something may need versions or files that it does not name, as a detached version does.
Task<absl::StatusOr<Pins>> read_pins(const Files& files, absl::Time now);

}  // namespace tiltyard::io
