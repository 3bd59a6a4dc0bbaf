// What an actor gives the stage that it runs.
//
// A stage is a plain class with `receive` for each of its messages, which only takes note, and
// `advance`, which the actor calls after every message and every step of a coroutine.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/board.h"
#include "actors/environment.h"
#include "actors/messages.h"
#include "core/base/bytes.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::actors {

using io::Nothing;
using io::Task;

struct Context {
  Instant now() const { return environment.clock->steady(); }
  const TableOptions& options() const { return environment.options; }
  const Tuning& tuning() const { return environment.tuning; }

  void log(Severity severity, std::string message) const {
    if (environment.log) environment.log(severity, std::move(message));
  }

  std::string random_seed() const {
    std::string seed;
    core::append_integer(seed, environment.entropy->next());
    core::append_integer(seed, environment.entropy->next());
    return seed;
  }

  io::Pending<Nothing> sleep(Duration delay) const {
    io::Pending<Nothing> pending;
    after(delay, [wake = pending.completion(post)] { wake({}); });
    return pending;
  }

  Environment environment;
  std::shared_ptr<Board> board;
  Peers peers;
  io::Post post;
  /// Runs a function on the actor after a delay, unless the actor has ended.
  std::function<void(Duration, std::function<void()>)> after;
  io::Files files;
};

/// Starts `start()` as `task`, unless the one before is still under way. Throws what that threw.
template <class Start>
void keep_running(Task<Nothing>& task, const Start& start) {
  if (!task.done()) return;
  task.rethrow();
  task = start();
  task.rethrow();
}

/// Makes sure that a stage advances at or after some moment, with few timers.
class Alarm {
 public:
  explicit Alarm(const Context& context) : context_(&context) {}

  void set(Instant when) {
    if (when >= armed_) return;
    armed_ = when;
    context_->after(when - context_->now(), [this, when] {
      if (armed_ == when) armed_ = Instant::max();
    });
  }

 private:
  const Context* context_;
  Instant armed_ = Instant::max();
};

}  // namespace tiltyard::actors
