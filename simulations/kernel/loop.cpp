#include "simulations/kernel/loop.h"

#include <algorithm>
#include <utility>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

namespace tiltyard::sim {

/// CAF's test scheduler. This is the only part of the simulator that uses CAF directly.
struct Loop::Actors {
  struct Stepwise : caf::actor_system_config {
    Stepwise() { set("scheduler.policy", caf::atom("testing")); }
  };

  Duration next_timer() {
    const auto& timers = scheduler.clock().schedule();
    return timers.empty() ? Duration::max() : timers.begin()->first.time_since_epoch();
  }

  Stepwise config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  std::map<caf::actor_id, Lane> lanes;
};

Loop::Loop(std::uint64_t seed, Recording recording)
    : random_(seed),
      trace_(recording),
      message_time_(std::chrono::microseconds(random_.one_of({1, 20, 500}))),
      actors_(std::make_unique<Actors>()) {
  actors_->scheduler.run();  // CAF's own actors start.
  advance_to(Duration(0));
}

Loop::~Loop() { wind_down(); }

void Loop::after(Duration delay, Action action) {
  scheduled_.emplace(now() + delay, std::move(action));
}

void Loop::spawn_in(const std::string& process,
                    const std::function<void(caf::actor_system&)>& spawn) {
  const caf::actor_id before = actors_->system.latest_actor_id();
  spawn(actors_->system);
  for (caf::actor_id id = before + 1; id <= actors_->system.latest_actor_id(); ++id) {
    actors_->lanes[id].process = process;
  }
}

bool Loop::step(Duration limit) {
  if (!urgent_.empty()) {
    const Action action = std::move(urgent_.front());
    urgent_.pop_front();
    action();
    return true;
  }
  const Duration timer = actors_->next_timer();
  const Duration due =
      std::min(timer, scheduled_.empty() ? Duration::max() : scheduled_.begin()->first);
  if (actors_->scheduler.has_job() && due > now()) {
    run_an_actor();
    return true;
  }
  if (due == Duration::max() || due > limit) {
    if (limit != Duration::max()) advance_to(limit);
    return false;
  }
  advance_to(due);
  if (due == timer) return actors_->scheduler.trigger_timeout();
  scheduled_.extract(scheduled_.begin()).mapped()();
  return true;
}

void Loop::run_actors() {
  while (actors_->scheduler.has_job()) run_an_actor();
}

void Loop::wind_down() {
  do {
    // What an action holds may schedule more as it is destroyed.
    std::exchange(urgent_, {});
    std::exchange(scheduled_, {});
    actors_->scheduler.clock().cancel_all();
  } while (actors_->scheduler.try_run_once() || !urgent_.empty() || !scheduled_.empty());
}

void Loop::advance_to(Duration time) {
  trace_.set_time(std::max(time, now()));
  actors_->scheduler.clock().current_time = caf::actor_clock::time_point(now());
}

void Loop::run_an_actor() {
  auto& jobs = actors_->scheduler.jobs;
  std::swap(jobs.front(), random_.pick(jobs));
  const auto& actor = actors_->scheduler.next_job<caf::scheduled_actor>();
  Lane& lane = actors_->lanes[actor.id()];
  if (lane.name.empty()) lane.name = absl::StrFormat("%s %d", actor.name(), actor.id());
  trace_.mix(actor.id());
  trace_.note(lane, "message");
  actors_->scheduler.run_once();
  advance_to(now() + random_.up_to(message_time_));
}

}  // namespace tiltyard::sim
