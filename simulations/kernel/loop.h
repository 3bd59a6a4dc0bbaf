// One thread, and virtual time, for actors and everything around them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "simulations/kernel/random.h"
#include "simulations/kernel/trace.h"

namespace caf {
class actor_system;
}

namespace tiltyard::sim {

class Loop {
 public:
  using Action = std::function<void()>;

  Loop(std::uint64_t seed, bool recording);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// Every pipeline must be gone by now.
  ~Loop();

  Random& random() { return random_; }
  Trace& trace() { return trace_; }
  Duration now() const { return trace_.now(); }

  void after(Duration delay, Action action);
  /// After a random time of at most `most`.
  void within(Duration most, Action action) { after(random_.up_to(most), std::move(action)); }
  /// Before anything else happens. It takes work out of an actor's call, where it could not throw.
  void next(Action action) { urgent_.push_back(std::move(action)); }

  /// Gives the actors that `spawn` makes their lanes, under `process`.
  void spawn_in(const std::string& process, const std::function<void(caf::actor_system&)>& spawn);

  /// Runs one action, or one message of an actor chosen at random. False if there is neither.
  bool step();
  /// Forgets every action and timer, and lets the actors that were told to end do so.
  void wind_down();

 private:
  struct Actors;

  void advance_to(Duration time);
  void run_an_actor();

  Random random_;
  Trace trace_;
  /// How long an actor may take over a message: the more, the more I/O finishes meanwhile.
  Duration message_time_;
  std::deque<Action> urgent_;
  std::multimap<Duration, Action> agenda_;
  std::unique_ptr<Actors> actors_;
};

}  // namespace tiltyard::sim
