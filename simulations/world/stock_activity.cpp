#include "simulations/world/stock_activity.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "core/base/bytes.h"
#include "simulations/kernel/violation.h"
#include "simulations/stock/writer.h"

namespace tiltyard::sim {
namespace {

std::string path_of_transaction(const pb::Manifest& manifest) {
  return "_transactions/" + manifest.transaction_file();
}

std::string path_of_attempt(const Job& job) {
  return absl::StrFormat("_transactions/%d-%s.txn", job.read->number(), job.uuid());
}

/// Lance does not notice missing versions. It is its user's fault if cleanup took them, or if its
/// handle is so old that upkeep has taken an essential one. Over any other hole it must do no harm.
bool is_safe_handle(const History& history, const Job& job) {
  const VersionPtr& restored = job.steps.front().restored;
  const auto is_harmless = [&](std::uint64_t number) {
    return history.expired.contains(number) &&
           (number == job.read->number() || !history.versions[number]->is_essential());
  };
  return history.holds(job.read) && (!restored || !history.lost.contains(restored->number())) &&
         std::all_of(history.lost.lower_bound(job.read->number()), history.lost.end(), is_harmless);
}

void commit_as_stock(World& world, const JobPtr& job) {
  const History& history = world.history;
  if (!is_safe_handle(history, *job)) return;
  const Step& step = job->steps.front();
  StockCommit commit{.transaction = step.transaction.to_proto(),
                     .time = world.loop.wall(),
                     .versions = {job->read.get()},
                     .restored = step.restored.get(),
                     .stable_row_ids = world.scenario.stable_row_ids};
  for (std::uint64_t number = job->read->number() + 1; number < history.versions.size(); ++number) {
    if (!history.lost.contains(number)) commit.versions.push_back(history.versions[number].get());
  }
  const bool crosses_hole =
      world.trace.probe("stock.met_a_hole", history.lost_any_from(job->read->number() + 1));
  std::optional<ManifestFile> file = build_as_stock(world.disk, world.random, commit);
  if (world.trace.probe("stock.conflict", !file)) return;
  const std::string path = path_of_manifest(file->manifest.version(), world.scenario.old_names);
  world.disk.put(path_of_transaction(file->manifest), core::encode(file->transaction));
  world.disk.put(path, encode_manifest(*std::move(file)));
  world.trace.probe("stock.crossed_a_hole", crosses_hole);
  try {
    world.referee.stock_committed(job, path);
  } catch (const Violation& damage) {
    if (crosses_hole) throw Violation("stale_writer", damage.what());
    throw;
  }
}

/// The version from which cleanup must keep everything. A stock Restore rolls the log's marker
/// back, and clearing the metadata erases it. docs/guarantees.md says that cleanup must then spare
/// tiltyard's last version and those after it, until tiltyard has published again.
std::uint64_t cleanup_limit(const History& history) {
  bool marker_reset = false;
  std::uint64_t number = history.head().number();
  for (; number > 0 && history.versions[number]->foreign(); --number) {
    const pb::Transaction& transaction = history.versions[number]->file.transaction;
    marker_reset |= transaction.has_restore() || transaction.has_update_config();
  }
  return marker_reset ? number : history.head().number();
}

/// Keeps the head and `versions_kept` before it, and removes the rest within `span`.
void clean_up(World& world, std::uint64_t versions_kept, Duration span) {
  History& history = world.history;
  const std::uint64_t limit = cleanup_limit(history);
  const std::uint64_t horizon = limit - std::min(limit, versions_kept);
  // Otherwise a power cut could take the head after cleanup took the rest, which is not our fault.
  for (const std::string& path : history.head().paths) world.disk.write_again(path);
  world.disk.write_back();

  std::set<std::string> doomed;
  std::set<std::string> needed;
  for (std::uint64_t number = 1; number < history.versions.size(); ++number) {
    const TableVersion& version = *history.versions[number];
    const bool goes = number < horizon && !history.tagged.contains(number);
    if (goes && !history.lost.insert(number).second) {
      doomed.insert(version.path);  // A stray may have taken its name.
      continue;
    }
    std::set<std::string>& paths = goes ? doomed : needed;
    paths.insert(version.paths.begin(), version.paths.end());
    paths.insert({version.path, path_of_transaction(version.file.manifest)});
  }
  world.trace.note({"stock", kFaultLane}, "cleans up the versions before v%d", horizon);
  for (const std::string& path : doomed) {
    if (needed.contains(path) || world.disk.find(path) == nullptr) continue;
    world.loop.within(span, [&world, path] { world.disk.remove(path); });
  }
}

/// An append with the round trips and the back-off of Lance 13 on an object store.
class RacingStockWriter {
 public:
  RacingStockWriter(World& world, std::function<void(bool)> ended)
      : world_(&world),
        job_(std::make_shared<const Job>(world.stage_as_stock({}))),
        ended_(std::move(ended)) {}

  void attempt(int number) const {
    constexpr int kAttempts = 12;
    if (number == kAttempts) {
      ended_(/*won=*/false);
      return;
    }
    const std::uint64_t head = world_->history.head().number();
    after(5, [*this] { world_->disk.put(path_of_attempt(*job_), ""); });
    after(6, [*this, head, number] { put(head, number); });
  }

 private:
  void put(std::uint64_t head, int number) const {
    if (world_->history.head().number() == head) {
      world_->disk.remove(path_of_attempt(*job_));
      commit_as_stock(*world_, job_);
      ended_(/*won=*/true);
      return;
    }
    world_->trace.probe("stock.lost_race");
    // Lance reads the winning version before it removes its own transaction file.
    after(4, [*this, number] {
      world_->disk.remove(path_of_attempt(*job_));
      after(7 * world_->random.below(8), [*this, number] { attempt(number + 1); });
    });
  }

  void after(std::uint64_t round_trips, std::function<void()> step) const {
    world_->loop.after(world_->scenario.faults.latency * static_cast<int>(round_trips),
                       std::move(step));
  }

  World* world_;
  JobPtr job_;
  std::function<void(bool won)> ended_;
};

}  // namespace

void race_as_stock(World& world, std::function<void(bool)> ended) {
  RacingStockWriter(world, std::move(ended)).attempt(0);
}

void write_as_stock(World& world) {
  Job staged = world.stage_as_stock(world.scenario.stock_workload);
  staged.steps.front().proved |= world.scenario.options.others_keep_row_order;
  const auto job = std::make_shared<const Job>(std::move(staged));
  if (job->read->number() == 0) {
    commit_as_stock(world, job);
    return;
  }
  // Write the transaction file first, as Lance does, so that coordinators see the attempt. The
  // commit may never follow.
  const std::string attempt = path_of_attempt(*job);
  world.disk.put(attempt, "");
  world.loop.within(world.commit_time(),
                    [&world, job, attempt, power_cuts = world.disk.power_cuts()] {
                      world.disk.remove(attempt);
                      if (!world.faults_stopped && world.disk.power_cuts() == power_cuts)
                        commit_as_stock(world, job);
                    });
}

void hold_a_stale_handle(World& world) {
  if (world.history.head().number() == 0) return;
  Job staged = world.stage_as_stock(world.scenario.stock_workload);
  staged.steps.front().proved |= world.scenario.options.others_keep_row_order;
  // Its files are not synced, and it would not know if a power cut had harmed them.
  world.disk.write_back();
  const auto job = std::make_shared<const Job>(std::move(staged));
  world.loop.within(world.commit_time() * 30, [&world, job] {
    if (!world.faults_stopped) commit_as_stock(world, job);
  });
}

void clean_up_as_stock(World& world) {
  const auto versions_kept = world.random.one_of<std::uint64_t>({0, 2, 8});
  clean_up(world, versions_kept, world.commit_time() * world.random.one_of({0, 1, 4}));
}

void overtake_as_stock(World& world) {
  if (world.history.head().number() == 0) return;
  for (int i = 0; i < 2; ++i)
    commit_as_stock(world, std::make_shared<const Job>(world.stage_as_stock({})));
  clean_up(world, 0, Duration::zero());
}

void tag_as_stock(World& world) {
  if (world.history.head().number() == 0) return;
  const std::uint64_t head = world.history.head().number();
  world.disk.put(absl::StrFormat("_refs/tags/v%d.json", head),
                 absl::StrFormat(R"({"branch":null,"version":%d,"manifestSize":0})", head));
  world.disk.write_back();
  world.history.tagged.insert(head);
}

}  // namespace tiltyard::sim
