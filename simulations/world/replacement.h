// A last phase, in which an operator drops the table, or puts a backup in its place, under
// coordinators that are running.
#pragma once

#include <functional>

#include "simulations/world/fleet.h"

namespace tiltyard::sim {

/// Call when every job has its outcome. The referee knows only one history, so from here on clients
/// only append, and a `ReceiptAuditor` judges their outcomes. It ends with a table that works.
void replace_table(World& world, Fleet& fleet,
                   const std::function<Fault(const Call&, Random&)>& store_faults);

}  // namespace tiltyard::sim
