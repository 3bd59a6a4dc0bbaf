#include "simulations/world/fault_injection.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "simulations/model/archive_checks.h"
#include "simulations/world/archive_damage.h"
#include "simulations/world/stock_activity.h"
#include "simulations/world/upkeep_activity.h"

namespace tiltyard::sim {
namespace {

Process& pick_victim(World& world, Fleet& fleet, const char* what_happens) {
  Process& process = fleet.any();
  world.trace.note({process.name(), kFaultLane}, "%s", what_happens);
  return process;
}

/// Stock Lance syncs nothing, so a power cut can damage its versions. An operator then removes
/// those, and any later version that was not durable. Returns the new head.
std::uint64_t remove_damaged_versions(World& world, std::uint64_t last_durable,
                                      const std::set<std::string>& harmed) {
  History& history = world.history;
  std::uint64_t head = history.head().number();
  for (std::uint64_t number = 1; number < history.versions.size(); ++number) {
    const TableVersion& version = *history.versions[number];
    const auto is_harmed = [&](const std::string& path) { return harmed.contains(path); };
    const bool damaged = !history.lost.contains(number) &&
                         (is_harmed(version.path) || std::ranges::any_of(version.paths, is_harmed));
    if (damaged && number > last_durable) head = std::min(head, number - 1);
    if (!damaged && number <= head) continue;
    world.disk.remove(version.path);
    history.lost.insert(number);
  }
  return head;
}

void cut_power(World& world, Fleet& fleet) {
  if (world.disk.object_store()) return;
  world.trace.note({"machine", kFaultLane}, "loses power");
  fleet.end_all();
  std::uint64_t last_durable = 0;
  for (const VersionPtr& version : world.history.versions) {
    if (!version->foreign() && world.disk.durable(version->path)) last_durable = version->number();
  }
  const std::vector<std::string> harmed = world.disk.lose_power(world.random);
  const std::uint64_t head =
      remove_damaged_versions(world, last_durable, {harmed.begin(), harmed.end()});
  world.trace.probe("version_lost_with_power", head < world.history.head().number());
  world.referee.rolled_back(head, harmed);
  check_archived_frames(world.disk, world.history);
}

void fill_disk(World& world) {
  world.trace.note({"machine", kFaultLane}, "fills its disk");
  world.disk.full = true;
  world.loop.within(world.commit_time() * 4, [&world] { world.disk.full = false; });
}

void jump_clock(World& world, Fleet& fleet) {
  const Duration jump = world.random.up_to(std::chrono::hours(48)) - std::chrono::hours(24);
  pick_victim(world, fleet, "sees its clock jump").shift_clock(jump);
}

void shut_down(World& world, Fleet& fleet) {
  const Duration grace = world.random.up_to(world.commit_time() * 2);
  pick_victim(world, fleet, "shuts down").close(grace);
}

}  // namespace

void schedule_random_events(World& world, Fleet& fleet) {
  const auto maybe = [&world](std::string_view name, double odds, auto event) {
    if (!world.trace.probe(name, world.random.chance(odds))) return;
    world.loop.within(world.scenario.pace + world.commit_time(), [&world, event] {
      if (!world.faults_stopped) event();
    });
  };
  const Odds& odds = world.scenario.odds;
  maybe("fault.crash", odds.crash, [&] { pick_victim(world, fleet, "crashes").end(); });
  maybe("fault.shutdown", odds.shutdown, [&] { shut_down(world, fleet); });
  maybe("fault.power_cut", odds.power_cut, [&] { cut_power(world, fleet); });
  maybe("fault.disk_fills", odds.full_disk, [&] { fill_disk(world); });
  maybe("fault.clock_jump", odds.clock_jump, [&] { jump_clock(world, fleet); });
  maybe("fault.archive_damage", odds.archive_damage, [&] { damage_archive(world); });
  maybe("stock.commit", odds.stock_commit, [&] { write_as_stock(world); });
  maybe("stock.cleanup", odds.cleanup, [&] { clean_up_as_stock(world); });
  maybe("stock.overtake", odds.cleanup / 4, [&] { overtake_as_stock(world); });
  maybe("stock.stale_handle", odds.stale_handle, [&] { hold_a_stale_handle(world); });
  maybe("lease.asked_for", odds.lease, [&] { take_a_lease(world, fleet); });
  maybe("upkeep.asked_for", odds.upkeep_run, [&] { ask_for_upkeep(world, fleet); });
  maybe("stock.tag", 0.02, [&] { tag_as_stock(world); });
}

}  // namespace tiltyard::sim
