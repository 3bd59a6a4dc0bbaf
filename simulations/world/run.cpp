#include "simulations/world/run.h"

#include <exception>
#include <utility>

#include "simulations/model/archive_checks.h"
#include "simulations/world/clients.h"
#include "simulations/world/fault_injection.h"
#include "simulations/world/open_loop.h"
#include "simulations/world/phase.h"
#include "simulations/world/replacement.h"
#include "simulations/world/stock_activity.h"
#include "simulations/world/upkeep_activity.h"

namespace tiltyard::sim {
namespace {

/// Whether the coordinators yield for long enough, and look far enough, to let every rival in.
bool promises_turns(const Scenario& scenario) {
  return scenario.options.max_yield >= 100 * scenario.faults.latency &&
         scenario.tuning.attempts_listed == actors::Tuning().attempts_listed;
}

/// Keeps one coordinator publishing back to back until a stock writer has won, or has given up.
bool stock_writer_wins(World& world, Clients& clients) {
  Loop& loop = world.loop;
  // A coordinator that has just yielded in vain will not yield again for `max_yield`.
  run_for(loop, world.scenario.options.max_yield);
  world.scenario.pace = {};
  world.history.publishers.clear();
  std::optional<bool> won;
  race_as_stock(world, [&won](bool has_won) { won = has_won; });
  const bool ended = run_until(loop, [&] {
    if (!won && clients.idle()) clients.append_through(0);
    return won.has_value();
  });
  require(ended, "liveness", "a stock writer's commit never ends");
  return won.value_or(false);
}

void check_stock_writer_gets_a_turn(World& world, Fleet& fleet, Clients& clients) {
  if (stock_writer_wins(world, clients)) return;
  // Turns are promised beside one busy coordinator. A second may have joined in, with its merges.
  require(world.history.publishers.size() > 1, "turns",
          "a stock writer has lost 12 races in a row");
  fleet.close_all_but(&fleet.at(0), kPhaseTime / 2);
  require(stock_writer_wins(world, clients), "turns",
          "a stock writer has lost 12 races in a row, with the other coordinators closed");
}

void run_phases(World& world) {
  Loop& loop = world.loop;
  Fleet fleet(world);
  if (world.scenario.old_names) {
    write_as_stock(world);
    world.disk.write_back();
  }
  Clients clients(world, fleet, [&] { schedule_random_events(world, fleet); });
  const auto settle = [&] {
    const bool settled =
        run_until(loop, [&] { return clients.idle() && world.history.damaged_segment.empty(); });
    require(settled, "liveness", "work goes on long after the last fault. Unanswered: %s",
            world.referee.unanswered());
  };

  run_until(loop, [&] { return clients.all_staged(); });
  run_until(loop, [end = loop.now() + world.commit_time(), &loop] { return loop.now() >= end; });
  world.trace.note({"machine", kFaultLane}, "has no more faults");
  world.faults_stopped = true;
  const auto store_faults = std::exchange(world.scenario.faults.choose, nullptr);
  settle();

  // No fault may have left a coordinator stuck.
  for (std::size_t slot = 0; slot < world.scenario.coordinators; ++slot) {
    clients.append_through(slot);
    settle();
  }
  if (promises_turns(world.scenario) && world.random.chance(0.3)) {
    check_stock_writer_gets_a_turn(world, fleet, clients);
    settle();
  }
  if (world.scenario.open_loop) {
    check_useful_work_resumes(world, fleet.at(0));
  }
  if (world.scenario.upkeep) check_garbage_goes(world, fleet);
  if (world.scenario.replaces_table) replace_table(world, fleet, store_faults);
  fleet.close_all(kPhaseTime / 2);
  require(run_until(loop, [&] { return fleet.all_ended(); }), "liveness", "closing never ends");
  require(!run_until(loop, [] { return false; }) && !loop.step(), "liveness",
          "something still runs after closing");
  world.referee.check_all_answered();
  if (!world.table_replaced) check_archive_is_complete(world.disk, world.history);
}

}  // namespace

Report run(std::uint64_t seed, const Adjustment& adjust, Recording recording) {
  Loop loop(seed, recording);
  Scenario scenario = Scenario::draw(loop.random());
  if (adjust) adjust(scenario);
  World world(loop, std::move(scenario));
  std::optional<Violation> violation;
  try {
    run_phases(world);
  } catch (const Violation& found) {
    violation = found;
  } catch (const std::exception& error) {
    violation.emplace("invariant", error.what());
  }
  return {std::move(violation), std::move(loop.trace())};
}

}  // namespace tiltyard::sim
