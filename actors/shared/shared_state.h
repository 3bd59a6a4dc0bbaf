// What a table's actors publish for any thread to read without a message. Callers' threads read
// admission, the head and the metrics. A `PendingOutcome` reads the uuids in doubt.
#pragma once

#include "actors/shared/admission.h"
#include "actors/shared/metrics.h"
#include "actors/shared/uuids_in_doubt.h"
#include "actors/shared/visible_head.h"

namespace tiltyard::actors {

struct SharedState {
  explicit SharedState(const TableOptions& options) : admission(options) {}

  Admission admission;
  VisibleHead head;
  UuidsInDoubt in_doubt;
  Metrics metrics;
};

}  // namespace tiltyard::actors
