#include "simulations/world/clients.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tiltyard::sim {
namespace {

constexpr Duration kMostPatience = std::chrono::seconds(5);

JobPtr share(Job job) { return std::make_shared<const Job>(std::move(job)); }

}  // namespace

Clients::Clients(World& world, Fleet& fleet, std::function<void()> on_staged)
    : world_(world), fleet_(fleet), on_staged_(std::move(on_staged)) {
  for (std::size_t i = 0; i < world.scenario.clients; ++i) {
    world.loop.within(world.scenario.pace, [this] { work(); });
  }
}

void Clients::work() {
  if (all_staged() || world_.calm) return;
  Random& random = world_.random;
  const Scenario& scenario = world_.scenario;
  const bool exists = world_.history.head().number() > 0;
  if (!exists && !idle() && random.chance(0.9)) {  // Only a few race to create the table.
    world_.loop.within(world_.moment(), [this] { work(); });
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
  Stager impostor(world_.workshop, job->read, false);
  impostor.append(1);
  impostor.job().steps.front().transaction.set_uuid(job->uuid());
  impostor.job().flawed = true;
  start({share(std::move(impostor.job()))}, {});
}

void Clients::append_through(std::size_t seat) {
  const auto again_unless_committed = [this, seat](const Outcome& outcome) {
    if (!outcome.committed()) append_through(seat);
  };
  start({share(world_.stage({}))}, {.seat = seat, .then = again_unless_committed});
}

void Clients::start(std::vector<JobPtr> jobs, Errand errand) {
  errand.unsettled = jobs.size();
  unsettled_ += jobs.size();
  send(std::move(jobs), std::make_shared<Errand>(std::move(errand)), world_.scenario.pace);
}

/// What tiltyard cannot know: that a bare version number now names another version, or that a
/// power cut has shortened a file whose size nobody stated.
bool Clients::beyond_judging(const Job& job) const {
  const auto is_index_file = [](const std::string& path) { return path.starts_with("_indices/"); };
  return (!job.fingerprinted && !world_.history.holds(job.read)) ||
         (std::ranges::any_of(job.paths, is_index_file) && world_.referee.lost_its_files(job));
}

void Clients::send(std::vector<JobPtr> jobs, const ErrandPtr& errand, Duration patience) {
  const Duration more_patience = std::min(patience * 2 + world_.moment(), kMostPatience);
  world_.loop.within(patience, [=, this, jobs = std::move(jobs)]() mutable {
    Process& process = errand->seat ? fleet_.at(*errand->seat) : fleet_.any();
    if (process.state() == Process::State::kOpening) {
      send(std::move(jobs), errand, world_.moment());
      return;
    }
    const auto hopeless = [this](const JobPtr& job) { return beyond_judging(*job); };
    for (std::size_t dropped = std::erase_if(jobs, hopeless); dropped > 0; --dropped) {
      settle(*errand, {});
    }
    std::optional<Duration> timeout;
    if (!world_.calm && world_.random.chance(world_.scenario.odds.timeout)) {
      timeout = world_.random.up_to(world_.moment());
    }
    process.submit(jobs, timeout, [=, this, &process](const JobPtr& job, const Outcome& outcome) {
      const bool failed = outcome.status == Outcome::Status::kFailed;
      const bool unknown = outcome.status == Outcome::Status::kUnknown;
      // A fenced coordinator is of no more use. It gets to show a few times that it stays so.
      if (failed && world_.referee.may_be_fenced(process.name()) && world_.random.chance(0.3)) {
        process.close(world_.moment());
      }
      world_.workshop.keep(outcome.reserved);
      if (!job->take_over && (failed || (unknown && outcome.retryable))) {
        send({job}, errand, more_patience);
      } else {
        settle(*errand, outcome);
      }
    });
  });
}

void Clients::settle(Errand& errand, const Outcome& outcome) {
  if (--errand.unsettled == 0 && errand.then) errand.then(outcome);
  --unsettled_;
}

}  // namespace tiltyard::sim
