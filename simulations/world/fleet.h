// The coordinators that share the table. One that has ended starts again when it is next wanted.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "simulations/world/process.h"

namespace tiltyard::sim {

class Fleet {
 public:
  explicit Fleet(World& world) : world_(world), seats_(world.scenario.coordinators) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  /// Ends the actors too, so that the world can go.
  ~Fleet();

  /// The coordinator in a seat. It may still be opening, or be closing.
  Process& at(std::size_t seat);
  Process& any() { return at(world_.random.below(seats_.size())); }

  void close_all(Duration grace);
  void end_all();
  bool all_ended() const;

 private:
  World& world_;
  std::deque<Process> lives_;
  std::vector<Process*> seats_;
};

}  // namespace tiltyard::sim
