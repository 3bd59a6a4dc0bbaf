// Runs the four stages as statically typed CAF actors. Nothing else in the library knows CAF.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "actors/board.h"
#include "actors/environment.h"
#include "actors/messages.h"

namespace caf {
class actor_system;
}

namespace tiltyard::actors {

/// Threads for actors. Destroying it waits for every actor to end.
std::shared_ptr<caf::actor_system> start_actor_system(std::size_t threads);

/// It must be destroyed before the actor system is.
struct Actors {
  Peers peers;
  /// Ends them wherever they are.
  std::function<void()> stop;
};

/// If a stage throws, the board says so and all four end.
Actors spawn_actors(caf::actor_system& system, const Environment& environment,
                    const std::shared_ptr<Board>& board);

}  // namespace tiltyard::actors
