#include "simulations/world/clients.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tiltyard::sim {
namespace {

constexpr Duration kMaxRetryDelay = std::chrono::seconds(5);

JobPtr share(Job job) { return std::make_shared<const Job>(std::move(job)); }

}  // namespace

Clients::Clients(World& world, Fleet& fleet, std::function<void()> on_staged)
    : world_(world), fleet_(fleet), on_staged_(std::move(on_staged)) {
  for (std::size_t i = 0; i < world.scenario.clients; ++i) {
    world.loop.within(world.scenario.pace, [this] { work(); });
  }
}

void Clients::work() {
  if (all_staged() || world_.faults_stopped) return;
  Random& random = world_.random;
  const Scenario& scenario = world_.scenario;
  const bool exists = world_.history.head().number() > 0;
  if (!exists && !idle() && random.chance(0.9)) {  // Only a few race to create the table.
    world_.loop.within(world_.commit_time(), [this] { work(); });
    return;
  }
  std::vector<JobPtr> jobs(exists ? random.between(1, scenario.batch) : 1);
  for (JobPtr& job : jobs) {
    if (!staged_.empty() && random.chance(scenario.odds.resubmission)) resubmit_some_job();
    if (exists && random.chance(scenario.odds.take_over)) {
      start({share(world_.stage(&Stager::take_over))}, {});
    }
    job = staged_.emplace_back(share(world_.stage(scenario.workload)));
    on_staged_();
  }
  start(std::move(jobs), {.then = [this](const Outcome& /*last*/) {
          world_.loop.within(world_.scenario.pace, [this] { work(); });
        }});
}

void Clients::resubmit_some_job() {
  Random& random = world_.random;
  const JobPtr job = random.chance(0.3) ? staged_.back() : random.pick(staged_);
  if (!world_.referee.acknowledged(*job) || job->read->number() == 0 || random.chance(0.8)) {
    start({job}, {});
    return;
  }
  Stager impostor(world_.workshop, job->read, Stager::Author::kClient);
  impostor.append(1);
  Transaction& transaction = impostor.job().steps.front().transaction;
  // Other content must get the first receipt under the job's key, and be refused under its uuid.
  if (random.chance(0.5)) {
    transaction.set_key(job->key);
    impostor.job().first_run = job;
  } else {
    transaction.set_uuid(job->uuid());
    impostor.job().flawed = true;
  }
  start({share(std::move(impostor.job()))}, {});
}

void Clients::append_through(std::size_t slot) {
  const auto again_unless_committed = [this, slot](const Outcome& outcome) {
    if (!outcome.committed()) append_through(slot);
  };
  start({share(world_.stage({}))}, {.slot = slot, .then = again_unless_committed});
}

void Clients::start(std::vector<JobPtr> jobs, Batch batch) {
  batch.unsettled = jobs.size();
  unsettled_ += jobs.size();
  send(std::move(jobs), std::make_shared<Batch>(std::move(batch)), world_.scenario.pace);
}

/// Whether the job depends on something that tiltyard cannot know, so that no outcome could be
/// called wrong. Either its bare version number now names another version, or a power cut may have
/// shortened an index file whose size nobody stated.
bool Clients::is_uncheckable(const Job& job) const {
  const auto is_index_file = [](const std::string& path) { return path.starts_with("_indices/"); };
  return (!job.fingerprinted && !world_.history.holds(job.read)) ||
         (std::ranges::any_of(job.paths, is_index_file) && world_.referee.lost_its_files(job));
}

/// Half aim at the moment of the answer, where a deadline races with a commit that has been made.
Duration Clients::short_timeout() {
  if (world_.random.chance(0.5)) return world_.random.up_to(world_.commit_time());
  return (last_commit_took_ * 3 / 4) + world_.random.up_to(last_commit_took_ / 2);
}

void Clients::send(std::vector<JobPtr> jobs, const BatchPtr& batch, Duration max_delay) {
  const Duration next_max_delay = std::min(max_delay * 2 + world_.commit_time(), kMaxRetryDelay);
  world_.loop.within(max_delay, [=, this, jobs = std::move(jobs)]() mutable {
    Process& process = batch->slot ? fleet_.at(*batch->slot) : fleet_.any();
    if (process.state() == Process::State::kOpening) {
      send(std::move(jobs), batch, world_.commit_time());
      return;
    }
    const auto uncheckable = [this](const JobPtr& job) { return is_uncheckable(*job); };
    for (std::size_t dropped = std::erase_if(jobs, uncheckable); dropped > 0; --dropped) {
      settle(*batch, {});
    }
    std::optional<Duration> timeout;
    if (!world_.faults_stopped && world_.random.chance(world_.scenario.odds.timeout)) {
      timeout = short_timeout();
    } else if (world_.random.chance(0.5)) {
      timeout = Process::kAmpleTimeout;
    }
    process.submit(
        jobs, timeout,
        [=, this, &process, sent = world_.loop.now()](const JobPtr& job, const Outcome& outcome) {
          if (outcome.committed()) last_commit_took_ = world_.loop.now() - sent;
          const bool failed = outcome.status == Outcome::Status::kFailed;
          const bool unknown = outcome.status == Outcome::Status::kUnknown;
          // A fenced coordinator has to be restarted to be of use. Do that only sometimes, so that
          // it also has to show that it stays fenced.
          if (failed && world_.referee.may_be_fenced(process.name()) && world_.random.chance(0.3)) {
            process.close(world_.commit_time());
          }
          world_.workshop.keep(outcome.reserved);
          if (!job->take_over && (failed || (unknown && outcome.retryable))) {
            send({job}, batch, next_max_delay);
          } else {
            settle(*batch, outcome);
          }
        });
  });
}

void Clients::settle(Batch& batch, const Outcome& outcome) {
  if (--batch.unsettled == 0 && batch.then) batch.then(outcome);
  --unsettled_;
}

}  // namespace tiltyard::sim
