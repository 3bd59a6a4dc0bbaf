// All that is decided before a run starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "actors/environment.h"
#include "simulations/model/upkeep_referee.h"
#include "simulations/storage/faults.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {

/// The chance of each event, for every job that a client stages. It happens a little later.
struct Odds {
  double crash = 0;
  double shutdown = 0;
  double power_cut = 0;
  double full_disk = 0;
  double clock_jump = 0;
  /// A stored segment of the log is damaged, and then repaired.
  double archive_damage = 0;
  double stock_commit = 0;
  double cleanup = 0;
  double take_over = 0;
  /// A reader takes a lease; an operator asks for upkeep; a stock writer stages a job and then
  /// sleeps.
  double lease = 0;
  double upkeep_run = 0;
  double stale_handle = 0;
  /// The job is given a timeout, which may well be too short.
  double timeout = 0;
  /// Some earlier job is submitted again, whether or not it has been answered.
  double resubmission = 0;
};

struct Scenario {
  /// Draws every member at random. Most faults are off in any one run, so that the run makes enough
  /// progress for the others to matter.
  static Scenario draw(Random& random);

  bool object_store = false;
  bool stable_row_ids = false;
  /// The stock writer creates the table, with Lance's first scheme of manifest names.
  bool old_names = false;
  /// The run ends with the table being dropped, made again or put back from a backup.
  bool replaces_table = false;
  /// Once the faults have stopped, appends with deadlines arrive at a fixed rate across a stall.
  bool open_loop = false;

  /// The clients turn upkeep on, with these settings. Without it, a table that rows made has the
  /// defaults.
  std::optional<UpkeepConfig> upkeep;
  Features features;
  std::size_t coordinators = 1;
  std::size_t clients = 1;
  /// The faults stop once the clients have staged this many jobs.
  std::size_t jobs = 100;
  /// How many jobs a client may queue together.
  std::size_t batch = 1;
  /// How many versions behind the head a client may read.
  std::uint64_t staleness = 0;
  /// The longest that a client takes to think, and again to write its files.
  Duration pace{0};

  Workload workload;
  Workload stock_workload;
  Faults faults;
  Odds odds;
  TableOptions options;
  actors::Tuning tuning;

  /// A checker of your own, called with every version. It fails the run by `require`.
  std::function<void(const TableVersion&)> check;
};

}  // namespace tiltyard::sim
