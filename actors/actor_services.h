// What the shell gives the class that an actor runs.
//
// Such a class has `receive` for each of its messages, which only takes note, and `advance`, which
// the shell calls after every message, every timer and every step of a coroutine.
#pragma once

#include "actors/messages.h"
#include "actors/offloader.h"
#include "actors/timers.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::actors {

using core::Counter;
using io::Nothing;
using io::Task;

/// Timers and the store's answers come back through the actor's own mailbox, so each actor has its
/// own services. They outlive the class.
struct ActorServices {
  Peers peers;
  Timers timers;
  io::Files files;
  Offloader offloader;
  io::Post post;
};

}  // namespace tiltyard::actors
