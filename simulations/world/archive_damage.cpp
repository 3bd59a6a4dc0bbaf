#include "simulations/world/archive_damage.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "io/table/repair/repair.h"
#include "simulations/model/archive_checks.h"
#include "simulations/storage/simulated_store.h"

namespace tiltyard::sim {
namespace {

/// A repair ends at its first fault, so at high rates thousands of them would fail in a row.
constexpr int kFaultyRepairs = 12;

/// The model knows no version that a repair publishes, which the newest segment could call for. It
/// also excuses `unknown` only once cleanup has removed something, so the segment must be later.
std::vector<core::SegmentName> segments_that_suit(const World& world) {
  std::vector<core::SegmentName> names;
  std::uint64_t end = 0;
  for (const io::Entry& entry : world.disk.list({.folder = core::kLogFolder})) {
    const auto name = core::SegmentName::parse(entry.name);
    if (!name || !world.disk.durable(name->path())) continue;
    names.push_back(*name);
    end = std::max(end, name->end);
  }
  const std::set<std::uint64_t>& lost = world.history.lost;
  std::erase_if(names, [&](const core::SegmentName& name) {
    return name.end == end || lost.empty() || *lost.begin() > name.last_version;
  });
  return names;
}

std::string damaged_copy(std::string bytes, Random& random) {
  const std::size_t at = random.below(bytes.size());
  if (random.chance(0.6)) {
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
  } else if (random.chance(0.5)) {
    bytes.resize(at);
  } else {
    const std::size_t end = random.between(at + 1, bytes.size());
    for (std::size_t i = at; i < end; ++i) bytes[i] = static_cast<char>(~bytes[i]);
  }
  return bytes;
}

/// One run of `tiltyard repair --apply`. It lives for as long as it keeps watching itself.
class RepairRun : public std::enable_shared_from_this<RepairRun> {
 public:
  RepairRun(World& world, SegmentDamage damage, int attempt)
      : world_(world),
        damage_(std::move(damage)),
        attempt_(attempt),
        store_(std::make_shared<SimulatedStore>(
            world.loop, world.disk,
            attempt < kFaultyRepairs ? world.scenario.faults : world.no_faults, "operator")) {}

  /// It waits until no call of the `earlier` run can still land. A late removal could take the
  /// sound segment that this run puts under a damaged one's name.
  static void schedule(World& world, SegmentDamage damage, int attempt,
                       std::weak_ptr<SimulatedStore> earlier = {}) {
    world.loop.within(world.commit_time() * 4,
                      [&world, attempt, earlier = std::move(earlier), damage = std::move(damage)] {
                        if (earlier.expired()) {
                          std::make_shared<RepairRun>(world, damage, attempt)->start();
                        } else {
                          schedule(world, damage, attempt, earlier);
                        }
                      });
  }

 private:
  void start() {
    files_.emplace(store_, [weak = weak_from_this(), &loop = world_.loop](Loop::Action step) {
      loop.next([weak, step = std::move(step)] {
        if (const auto run = weak.lock(); run && !run->lost_power()) step();
      });
    });
    const io::RepairSettings settings{.apply = true,
                                      .seed = std::to_string(world_.random.next()),
                                      .tuning = world_.scenario.tuning.archive};
    task_ = io::repair_table(*files_, settings);
    watch();
  }

  bool lost_power() const { return world_.disk.power_cuts() != power_cuts_; }

  void watch() {
    if (task_.done()) {
      finish(task_.take());
    } else if (lost_power() || (!world_.faults_stopped && world_.random.chance(0.02))) {
      store_->disconnect();
      finish(absl::CancelledError("the operator's process has died"));
    } else {
      world_.loop.after(world_.commit_time(), [self = shared_from_this()] { self->watch(); });
    }
  }

  void finish(const absl::StatusOr<Repair>& repair) {
    Trace& trace = world_.trace;
    trace.note({"operator", kFaultLane}, "repairs the log: %s", repair.status().ToString());
    if (trace.probe("repair.interrupted", !repair.ok())) {
      schedule(world_, std::move(damage_), attempt_ + 1, store_);
      return;
    }
    trace.probe("repair.forgot", !repair->forgotten.empty());
    trace.probe("repair.forgot_nothing", !repair->damage.empty() && repair->forgotten.empty());
    world_.history.damaged_segment.clear();
    world_.history.repaired_at = world_.loop.now();
    check_repair(world_.disk, world_.history, damage_);
  }

  World& world_;
  SegmentDamage damage_;
  int attempt_;
  std::uint64_t power_cuts_ = world_.disk.power_cuts();
  std::shared_ptr<SimulatedStore> store_;
  std::optional<io::Files> files_;
  io::Task<absl::StatusOr<Repair>> task_;
};

}  // namespace

void damage_archive(World& world) {
  const std::vector<core::SegmentName> names = segments_that_suit(world);
  if (names.empty() || !world.history.damaged_segment.empty()) return;
  const std::string path = world.random.pick(names).path();
  SegmentDamage damage{.sound = *world.disk.find(path)};
  damage.damaged = damaged_copy(damage.sound, world.random);
  world.trace.note({"machine", kFaultLane}, "damages %s", path);
  world.disk.put(path, damage.damaged);
  world.disk.sync(path);
  world.history.damaged_segment = path;
  RepairRun::schedule(world, std::move(damage), /*attempt=*/0);
}

}  // namespace tiltyard::sim
