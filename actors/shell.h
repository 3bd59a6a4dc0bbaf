// Runs each of a table's six classes as a statically typed CAF actor.
// Nothing else in the library knows CAF.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "actors/environment.h"
#include "actors/messages.h"
#include "actors/shared/shared_state.h"

namespace caf {
class actor_system;
}

namespace tiltyard::actors {

/// Threads for actors. Destroying it waits for every actor to end.
std::shared_ptr<caf::actor_system> start_actor_system(std::size_t threads);

/// A table's running actors. This must be destroyed before the actor system is.
struct Actors {
  Peers peers;
  /// Ends them wherever they are.
  std::function<void()> stop;
};

/// If one of them throws, all end, and admission refuses everything with the reason.
Actors spawn_actors(caf::actor_system& system, const Environment& environment,
                    const std::shared_ptr<SharedState>& shared);

}  // namespace tiltyard::actors
