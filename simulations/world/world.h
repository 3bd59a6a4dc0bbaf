// The state that the clients, the coordinators and stock Lance share in a run.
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

  /// Stages a job on some recent version. If there is no table yet, the job creates it.
  Job stage(const Workload& workload) { return stage_by(Author::kClient, workload); }
  /// The same, but with only what a stock writer's transaction can say.
  Job stage_as_stock(const Workload& workload) { return stage_by(Author::kStockWriter, workload); }
  /// About as long as a commit takes.
  Duration commit_time() const { return scenario.faults.latency * 20; }

  Loop& loop;
  Scenario scenario;
  Faults no_faults{.latency = scenario.faults.latency};
  Random& random = loop.random();
  Trace& trace = loop.trace();
  Disk disk{scenario.object_store, [this] { return loop.wall(); }};
  Referee referee{loop, disk, scenario.check, scenario.upkeep.value_or(UpkeepConfig())};
  History& history = referee.history();
  Workshop workshop{disk,
                    random,
                    history,
                    scenario.stable_row_ids,
                    scenario.upkeep&& scenario.odds.cleanup == 0,
                    scenario.upkeep.has_value(),
                    scenario.features};
  bool faults_stopped = false;
  /// The disk may no longer hold the table that the referee knows.
  bool table_replaced = false;

 private:
  using Author = Stager::Author;

  Job stage_by(Author author, const Workload& workload);
};

}  // namespace tiltyard::sim
