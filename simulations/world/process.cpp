#include "simulations/world/process.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/publish/load_shedder.h"
#include "simulations/kernel/violation.h"

namespace tiltyard::sim {
namespace {

void require_no_broken_invariant(const std::string& process, const std::string& message) {
  require(message.find("broken invariant") == std::string::npos, "invariant", "%s: %s", process,
          message);
}

}  // namespace

Process::Process(World& world, std::string name)
    : world_(world),
      name_(std::move(name)),
      store_(
          std::make_shared<SimulatedStore>(world.loop, world.disk, world.scenario.faults, name_)) {
  world.loop.spawn_in(name_, [&](caf::actor_system& system) {
    pipeline_ = std::make_unique<actors::Pipeline>(
        system, actors::Environment{.store = store_,
                                    .clock = this,
                                    .entropy = &world.random,
                                    .log = std::bind_front(&Process::on_log_message, this),
                                    .long_work =
                                        [&world](std::function<void()> job) {
                                          world.loop.within(world.scenario.faults.latency,
                                                            std::move(job));
                                        },
                                    .options = world.scenario.options,
                                    .tuning = world.scenario.tuning});
  });
  pipeline_->refresh([this](const absl::Status& status) {
    world_.loop.next([this, status] {
      if (state_ != State::kOpening) return;
      world_.trace.note({name_, "clients"}, "opens the table: %s", status.ToString());
      // Cleanup can remove the newest version between the listing and the read.
      require(status.ok() || store_->last_fault() || !world_.history.lost.empty() ||
                  world_.table_replaced,
              "needless_refusal", "%s cannot open the table: %s", name_, status.ToString());
      state_ = State::kServing;
      if (!status.ok()) end();
    });
  });
}

Duration Process::wall() const { return world_.loop.wall() + skew_; }

void Process::on_log_message(Severity /*severity*/, const std::string& message) {
  world_.loop.next([this, message] {
    world_.trace.note({name_, "log"}, "says: %s", message);
    require_no_broken_invariant(name_, message);
  });
}

bool Process::had_fault_since(Duration time) const {
  return state_ != State::kServing || store_->last_fault() >= time ||
         !world_.history.damaged_segment.empty() || world_.history.repaired_at >= time;
}

void Process::submit(const std::vector<JobPtr>& jobs, std::optional<Duration> timeout,
                     const Answer& answer) {
  std::vector<actors::Submission> submissions;
  for (Attempt* attempt : world_.referee.submitted(jobs, name_)) {
    const Job& job = *attempt->job;
    actors::Submission& submission = submissions.emplace_back();
    for (const Step& step : job.steps) submission.transactions.push_back(step.transaction);
    submission.options = {job.options.expect_version, timeout, /*caller=*/attempt->batch};
    submission.steps = job.staged_changes;
    submission.take_over = job.take_over;

    const bool overloaded = ++unanswered_ > world_.scenario.options.max_in_flight;
    if (timeout) first_deadline_ = std::min(first_deadline_, steady() + *timeout);
    const auto judge = [=, this, sent = steady()](const Outcome& outcome) {
      require_no_broken_invariant(name_, outcome.message);
      const bool late = timeout && steady() - sent >= *timeout;
      // Only a missed deadline, of an earlier submission, can be a reason to shed this one.
      const bool shed = timeout && *timeout < kAmpleTimeout && first_deadline_ <= steady() &&
                        outcome.message.starts_with(core::LoadShedder::kReason);
      world_.trace.probe("outcome.overloaded", overloaded && !outcome.committed());
      world_.trace.probe("outcome.timed_out", late && !outcome.committed());
      world_.referee.answered(*attempt, outcome,
                              overloaded || late || shed || had_fault_since(sent));
      answer(attempt->job, outcome);
    };
    submission.done = [this, attempt, judge](Outcome outcome) {
      --unanswered_;
      ++attempt->answers;
      world_.loop.next([judge, outcome = std::move(outcome)] { judge(outcome); });
    };
  }
  pipeline_->submit(std::move(submissions));
}

void Process::submit_unrefereed(const JobPtr& job, const Answer& answer) {
  const auto done = [this, job, answer](const Outcome& outcome) {
    world_.loop.next([this, job, answer, outcome] {
      world_.trace.note({name_, "clients"}, "answers %s: %s v%d %s", job->name,
                        to_string(outcome.status), outcome.version, outcome.message);
      require_no_broken_invariant(name_, outcome.message);
      answer(job, outcome);
    });
  };
  world_.trace.note({name_, "clients"}, "is given %s, read at v%d", job->name, job->read->number());
  pipeline_->submit(
      {{.transactions = {job->steps.front().transaction}, .options = {.caller = 0}, .done = done}});
}

void Process::shift_clock(Duration by) {
  skew_ += by;
  world_.history.clock_has_jumped = true;
}

void Process::close(Duration grace) {
  if (state_ != State::kServing) return;
  state_ = State::kClosing;
  pipeline_->close(grace, [this] {
    world_.loop.next([this] {
      require(state_ == State::kEnded || unanswered_ == 0, "one_outcome",
              "%s has closed with %d submissions unanswered", name_, unanswered_);
      end();
    });
  });
}

void Process::end() {
  if (std::exchange(state_, State::kEnded) == State::kEnded) return;
  const Statistics statistics = pipeline_->statistics();
  Counters& counters = world_.trace.counters();
  for (const auto& [event, count] : statistics.events) counters["pipeline." + event] += count;
  counters["upkeep.merges"] += statistics.upkeep.merges;
  counters["upkeep.barriers"] += statistics.upkeep.barriers;
  counters["upkeep.log_segments_removed"] += statistics.upkeep.log_segments_removed;
  store_->disconnect();
  pipeline_.reset();
}

}  // namespace tiltyard::sim
