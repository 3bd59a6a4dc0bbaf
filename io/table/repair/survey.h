// Reads all that tiltyard keeps in a table, and finds what is damaged. It writes nothing.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/repair/planner.h"
#include "core/table/head.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/repair/examine.h"
#include "tiltyard/repair.h"

namespace tiltyard::io {

struct Survey {
  Repair report;
  core::RepairPlan plan;
  /// Its `tip` is not set.
  core::Head head;
  DamagedFiles damaged;
  /// Sound segments, which may be all that is left of a frame once the damaged ones are gone.
  std::vector<std::string> relied_on;
};

/// NotFound if there is no table, and Aborted if it changed in a way that calls for another try.
/// `files` must outlive the task.
Task<absl::StatusOr<Survey>> survey_table(const Files& files, core::ArchiveTuning tuning,
                                          std::string fresh_uuid);

}  // namespace tiltyard::io
