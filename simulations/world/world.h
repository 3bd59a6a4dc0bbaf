// What the parties of a run share.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "simulations/kernel/loop.h"
#include "simulations/model/referee.h"
#include "simulations/world/scenario.h"

namespace tiltyard::sim {

struct World {
  World(Loop& loop, Scenario scenario) : loop(loop), scenario(std::move(scenario)) {}

  /// Stages a job on some recent version: the table's creation, if there is none.
  Job stage(const Workload& workload, bool stock = false);
  /// About as long as a commit takes.
  Duration moment() const { return scenario.faults.latency * 20; }

  Loop& loop;
  Scenario scenario;
  Random& random = loop.random();
  Trace& trace = loop.trace();
  Disk disk{scenario.object_store};
  Referee referee{loop, disk, scenario.check};
  History& history = referee.history();
  Workshop workshop{disk, random, history, scenario.stable_row_ids};
  /// The faults have stopped.
  bool calm = false;
};

}  // namespace tiltyard::sim
