// Repairs the files that tiltyard keeps in a table: see include/tiltyard/repair.h.
#pragma once

#include <chrono>
#include <string>

#include <absl/status/statusor.h>

#include "core/log/segment.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/repair.h"

namespace tiltyard::io {

struct RepairSettings {
  /// Without this, nothing is written.
  bool apply = false;
  /// A random text, from which any new uuid is derived.
  std::string seed;
  /// For the new version, if one is needed.
  std::chrono::nanoseconds timestamp{0};
  core::ArchiveTuning tuning;
};

/// It can be stopped anywhere, and run again. `files` must outlive the task.
Task<absl::StatusOr<Repair>> repair_table(const Files& files, RepairSettings settings);

}  // namespace tiltyard::io
