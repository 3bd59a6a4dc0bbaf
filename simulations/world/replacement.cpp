#include "simulations/world/replacement.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/bytes.h"
#include "simulations/kernel/violation.h"
#include "simulations/model/receipt_auditor.h"
#include "simulations/stock/writer.h"
#include "simulations/world/operator_actions.h"
#include "simulations/world/phase.h"

namespace tiltyard::sim {
namespace {

class Replacement {
 public:
  Replacement(World& world, Fleet& fleet) : world_(world), fleet_(fleet) {}

  /// Replaces the table while the coordinators rest, though they may hold frames to archive. The
  /// new table must stay sound, and take commits once they have been started again.
  void strike_at_rest(const std::function<Fault(const Call&, Random&)>& store_faults) {
    const Backup backup = work_past_a_backup();
    Duration last_call = loop_.now();
    faults_.choose = [&](const Call& /*call*/, Random& /*random*/) {
      last_call = loop_.now();
      return Fault::kNone;
    };
    // Between two calls lie a round trip, and the messages of every other actor.
    const Duration rest = world_.commit_time() + std::chrono::milliseconds(50);
    do {
      run_for(loop_, rest);
    } while (loop_.now() - last_call < rest);
    faults_.choose = nullptr;

    begin();
    put_back(world_.disk, random_.chance(0.7) ? backup : Backup(), {});
    auditor_.replacement_ends(/*nothing_in_flight=*/true);
    regrow();
    faults_.choose = store_faults;
    carry_on();
    require(commits_afresh(), "liveness",
            "the table that took the old one's place refuses commits");
  }

  /// Replaces the table in the midst of commits. It may end up refusing them, but must be
  /// droppable.
  void strike_amid_commits(const std::function<Fault(const Call&, Random&)>& store_faults) {
    const Backup backup = work_past_a_backup();
    faults_.choose = store_faults;
    constexpr int kJobsAmidReplacement = 16;
    for (int i = 0; i < kJobsAmidReplacement; ++i) {
      loop_.within(world_.commit_time() * 3, [this] {
        if (!newest_manifest(world_.disk).empty()) send(stage(Stager::Author::kClient));
      });
    }
    const Duration all_sent = loop_.now() + (world_.commit_time() * 3);
    run_for(loop_, random_.up_to(world_.commit_time() * 2));

    begin();
    switch (random_.below(4)) {
      case 0:
        put_back(world_.disk, {}, {});
        break;
      case 1:
        // A staged file that is removed between its check and the put is beyond any promise.
        put_back(world_.disk, backup, files_in_flight());
        break;
      case 2:
        drop_properly(world_);
        break;
      default: {
        bool removed = false;
        remove_recursively(world_, [&removed] { removed = true; });
        run_until(loop_, [&removed] { return removed; });
      }
    }
    auditor_.replacement_ends(/*nothing_in_flight=*/false);
    carry_on();
    run_for(loop_, std::max(all_sent - loop_.now(), Duration::zero()));
    if (world_.trace.probe("replaced.left_broken", !commits_afresh())) {
      // An archiver that is still at work could leave a segment, which takes a second drop.
      stop_everything();
      drop_properly(world_);
      require(commits_afresh(), "liveness", "a table cannot be made where one was dropped");
    }
  }

 private:
  void begin() {
    world_.trace.note({"operator", kFaultLane}, "replaces the table");
    world_.table_replaced = true;
    auditor_.replacement_begins();
  }

  /// Returns a backup, after which the table has gone on by at least a version.
  Backup work_past_a_backup() {
    commit_through(fleet_.any());
    Backup backup = back_up(world_.disk);
    const std::string backed_up = newest_manifest(world_.disk);
    const auto commits = random_.between(1, 5);
    for (std::uint64_t i = 0; i < commits || newest_manifest(world_.disk) == backed_up; ++i)
      commit_through(fleet_.any());
    return backup;
  }

  /// Others take the new table short of the old one's head, up to it or past it.
  void regrow() {
    const auto versions = random_.one_of<std::uint64_t>({0, 0, 2, 5, 16});
    if (versions == 0) return;
    Process& other = fleet_.start();
    const double stock_share = random_.one_of({0.0, 0.3, 1.0});
    for (auto left = random_.between(1, versions); left > 0; --left) {
      if (random_.chance(stock_share)) {
        commit_as_stock();
      } else {
        commit_through(other);
      }
    }
  }

  /// Sends new jobs, and some from before, to whichever coordinators are there.
  void carry_on() {
    const std::vector<JobPtr> earlier = random_.sample(sent_, 4);
    for (const JobPtr& job : earlier) {
      if (random_.chance(0.5)) send(stage(Stager::Author::kClient));
      if (!in_flight_.contains(job->name)) send(job);
      run_for(loop_, random_.up_to(world_.commit_time()));
    }
    for (int i = 0; i < 4; ++i) {
      send(stage(Stager::Author::kClient));
      run_for(loop_, random_.up_to(world_.commit_time() * 2));
    }
  }

  /// Ends the faults, every coordinator, and the calls that are on their way.
  void stop_everything() {
    faults_.choose = nullptr;
    await_answers();
    fleet_.close_all(kPhaseTime / 2);
    require(run_until(loop_, [this] { return fleet_.all_ended(); }), "liveness",
            "closing never ends");
    run_for(loop_, world_.commit_time() + faults_.stall);
  }

  bool commits_afresh() {
    stop_everything();
    return commit_through(fleet_.start());
  }

  /// An append to the newest version on the disk, or else a job that creates the table.
  JobPtr stage(Stager::Author author) {
    const auto read = std::make_shared<TableVersion>();
    if (const std::string path = newest_manifest(world_.disk); !path.empty()) {
      read->file = decode_manifest(*world_.disk.find(path));
      read->contents.columns = columns_in(read->file.manifest);
    }
    Stager stager(world_.workshop, read, author);
    read->number() == 0 ? stager.overwrite() : stager.append(1);
    return std::make_shared<const Job>(std::move(stager.job()));
  }

  void commit_as_stock() {
    const JobPtr job = stage(Stager::Author::kStockWriter);
    const StockCommit commit{.transaction = job->steps.front().transaction.to_proto(),
                             .time = loop_.wall(),
                             .versions = {job->read.get()}};
    const std::string head = newest_manifest(world_.disk);
    const bool old_names = head == path_of_manifest(job->read->number(), /*old_names=*/true);
    ManifestFile file = build_as_stock(world_.disk, random_, commit).value();
    world_.trace.note({"stock", "versions"}, "creates v%d", file.manifest.version());
    const std::string path = path_of_manifest(file.manifest.version(), old_names);
    world_.disk.put("_transactions/" + file.manifest.transaction_file(),
                    core::encode(file.transaction));
    world_.disk.put(path, encode_manifest(std::move(file)));
  }

  bool commit_through(Process& process) {
    last_committed_ = false;
    run_until(loop_, [&] { return process.state() != Process::State::kOpening; });
    send(stage(Stager::Author::kClient), process);
    await_answers();
    return last_committed_;
  }

  void send(const JobPtr& job) { send(job, fleet_.any()); }

  void send(const JobPtr& job, Process& process) {
    if (process.state() != Process::State::kServing) return;
    sent_.push_back(job);
    in_flight_.emplace(job->name, job);
    auditor_.submitted(*job);
    process.submit_unrefereed(
        job, [this, &process](const JobPtr& answered, const Outcome& outcome) {
          in_flight_.erase(answered->name);
          auditor_.answered(*answered, outcome);
          last_committed_ = outcome.committed();
          // A coordinator that has failed for good is opened again, as the server does it.
          if (!outcome.committed() && !outcome.retryable && random_.chance(0.7))
            process.close(world_.commit_time());
        });
  }

  void await_answers() {
    require(run_until(loop_, [this] { return in_flight_.empty(); }), "liveness",
            "a job is never answered, after the table was replaced");
  }

  std::set<std::string> files_in_flight() const {
    std::set<std::string> paths;
    for (const auto& [name, job] : in_flight_) paths.insert(job->paths.begin(), job->paths.end());
    return paths;
  }

  World& world_;
  Fleet& fleet_;
  Loop& loop_ = world_.loop;
  Random& random_ = world_.random;
  Faults& faults_ = world_.scenario.faults;
  ReceiptAuditor auditor_{world_.disk, world_.trace};
  std::vector<JobPtr> sent_;
  std::map<std::string, JobPtr> in_flight_;
  bool last_committed_ = false;
};

}  // namespace

void replace_table(World& world, Fleet& fleet,
                   const std::function<Fault(const Call&, Random&)>& store_faults) {
  // Let cleanup and late puts end while the referee still watches.
  run_for(world.loop, (world.commit_time() * 5) + world.scenario.faults.stall);
  world.referee.upkeep().stop_watching();
  Replacement replacement(world, fleet);
  if (world.random.chance(0.5)) {
    replacement.strike_at_rest(store_faults);
  } else {
    replacement.strike_amid_commits(store_faults);
  }
}

}  // namespace tiltyard::sim
