// The workloads that a seed runs unless it is given others.
#pragma once

#include "simulations/workload/stager.h"

namespace tiltyard::sim {

struct Mix {
  Workload clients;
  Workload stock_writer;
};

/// Each draw leaves some operations out and favours others, since a bug that needs three rare ones
/// to meet hides for long in an even mixture. The table stays small, so that jobs collide.
Mix draw_mix(Random& random, Features features, double chance_of_restores);

}  // namespace tiltyard::sim
