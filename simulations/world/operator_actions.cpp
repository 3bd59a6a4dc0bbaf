#include "simulations/world/operator_actions.h"

#include <memory>
#include <utility>
#include <vector>

#include "io/table/drop.h"
#include "simulations/kernel/violation.h"
#include "simulations/storage/simulated_store.h"
#include "simulations/world/phase.h"

namespace tiltyard::sim {
namespace {

void remove_folders(World& world, std::set<std::string> folders,
                    const std::function<void()>& done) {
  if (folders.empty()) {
    done();
    return;
  }
  const std::string folder = world.random.pick(folders);
  folders.erase(folder);
  world.trace.note({"operator", kFaultLane}, "removes %s", folder);
  const Duration span = world.random.up_to(world.commit_time());
  for (const std::string& path : world.disk.paths_under(folder))
    world.loop.within(span, [&world, path] { world.disk.remove(path); });
  world.loop.after(span, [&world, folders, done] { remove_folders(world, folders, done); });
}

}  // namespace

Backup back_up(const Disk& disk) {
  Backup backup;
  for (const std::string& path : disk.paths_under("")) backup.emplace(path, *disk.find(path));
  return backup;
}

void put_back(Disk& disk, const Backup& backup, const std::set<std::string>& spared) {
  for (const std::string& path : disk.paths_under("")) {
    if (!spared.contains(path)) disk.remove(path);
  }
  for (const auto& [path, bytes] : backup) disk.put(path, bytes);
  disk.write_back();
}

void remove_recursively(World& world, const std::function<void()>& done) {
  std::set<std::string> folders;
  for (const std::string& path : world.disk.paths_under(""))
    folders.insert(path.substr(0, path.find('/') + 1));
  remove_folders(world, std::move(folders), done);
}

void drop_properly(World& world) {
  Loop& loop = world.loop;
  const auto store =
      std::make_shared<SimulatedStore>(loop, world.disk, world.scenario.faults, "operator");
  const io::Files files(store, [&loop](std::function<void()> step) { loop.next(std::move(step)); });
  constexpr int kMaxDrops = 100;
  for (int drops = 0; drops < kMaxDrops; ++drops) {
    world.trace.note({"operator", kFaultLane}, "drops the table");
    const io::Task<absl::Status> drop = io::drop_table(files);
    if (!run_until(loop, [&] { return drop.done(); })) break;
    const absl::Status status = drop.take();
    if (status.ok() || absl::IsNotFound(status)) return;
    // A removal that failed may yet arrive, and no table that is made before then is safe from it.
    run_for(loop, world.scenario.faults.stall);
  }
  require(false, "liveness", "the table cannot be dropped");
}

}  // namespace tiltyard::sim
