// The simulator's event loop. It runs the actors and everything else on one thread, in virtual
// time.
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

  Loop(std::uint64_t seed, Recording recording);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// Every pipeline must be gone by now.
  ~Loop();

  Random& random() { return random_; }
  Trace& trace() { return trace_; }
  Duration now() const { return trace_.now(); }
  /// The true time since the Unix epoch.
  Duration wall() const { return std::chrono::years(55) + now(); }

  void after(Duration delay, Action action);
  /// Runs `action` after a random delay of at most `most`.
  void within(Duration most, Action action) { after(random_.up_to(most), std::move(action)); }
  /// Runs `action` before anything else. Callbacks use this to move checks out of an actor's call,
  /// where the actor would catch the `Violation` that they throw.
  void next(Action action) { urgent_.push_back(std::move(action)); }

  /// Calls `spawn`, and shows the actors that it makes under `process` in the timeline.
  void spawn_in(const std::string& process, const std::function<void(caf::actor_system&)>& spawn);

  /// Runs one action, or one message of an actor chosen at random. If nothing is due by `limit`, it
  /// returns false and the time is then `limit`, unless there is none. An action may call it too.
  bool step(Duration limit = Duration::max());
  /// Runs the actors until none has a message, and no action or timer meanwhile.
  void run_actors();
  /// Forgets every action and timer, and lets the actors that were told to end do so.
  void wind_down();

 private:
  struct Actors;

  void advance_to(Duration time);
  void run_an_actor();

  Random random_;
  Trace trace_;
  /// The longest that an actor takes to handle a message. The longer it is, the more I/O finishes
  /// meanwhile.
  Duration message_time_;
  std::deque<Action> urgent_;
  std::multimap<Duration, Action> scheduled_;
  std::unique_ptr<Actors> actors_;
};

}  // namespace tiltyard::sim
