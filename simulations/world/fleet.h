// The coordinators that share the table. One that has ended starts again when it is next wanted.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "simulations/world/process.h"

namespace tiltyard::sim {

class Fleet {
 public:
  explicit Fleet(World& world) : world_(world), slots_(world.scenario.coordinators) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  /// Ends the processes and their actors, so that the world can be destroyed.
  ~Fleet();

  /// The coordinator in a slot, started afresh if it has ended. It may still be opening, or be
  /// closing.
  Process& at(std::size_t slot);
  /// Starts a coordinator that has no slot.
  Process& start();
  Process& any() { return at(world_.random.below(slots_.size())); }

  void close_all(Duration grace) { close_all_but(nullptr, grace); }
  void close_all_but(const Process* spared, Duration grace);
  void end_all();
  bool all_ended() const;

 private:
  World& world_;
  std::deque<Process> processes_;
  std::vector<Process*> slots_;
};

}  // namespace tiltyard::sim
