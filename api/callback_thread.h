// The thread on which the embedder's code runs, so that it can never hold up an actor.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "io/async/event_loop.h"
#include "tiltyard/options.h"

namespace tiltyard::api {

/// Safe on any thread.
class CallbackThread {
 public:
  using Sink = std::function<void(Severity, std::string_view)>;

  /// In a simulation there is no thread, and the callbacks run as steps of its loop.
  CallbackThread(Sink sink, io::EventLoopPtr simulated);
  CallbackThread(const CallbackThread&) = delete;
  CallbackThread(CallbackThread&&) = delete;
  CallbackThread& operator=(const CallbackThread&) = delete;
  CallbackThread& operator=(CallbackThread&&) = delete;
  ~CallbackThread();

  /// Runs `callback` in its turn. What it throws goes to the sink.
  void post(std::function<void()> callback);
  /// Runs `callback` on the calling thread. A nested call waits until the outer callback returns,
  /// so that a callback which resubmits each refusal does not overflow the stack.
  void run_now(std::function<void()> callback);
  /// The message is dropped if the sink is far behind.
  void log(Severity severity, std::string message);
  /// The callbacks that have yet to run.
  std::size_t backlog() const;

  /// Lets the thread end once it has run all, and waits for that unless called from it. Later
  /// callbacks run on the thread that posts them.
  void finish();

 private:
  struct Queue;

  bool is_current() const;

  std::shared_ptr<Queue> queue_;  // The thread may outlive this object.
  std::thread thread_;
  std::thread::id id_;
};

}  // namespace tiltyard::api
