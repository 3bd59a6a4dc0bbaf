// A client's call as the server's work sees it, whether it came by gRPC or by the commit socket.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include <absl/status/status.h>

#include "io/async/pending.h"
#include "io/async/task.h"

namespace tiltyard::server {

inline absl::Status caller_has_gone() { return absl::CancelledError("the caller has gone"); }

/// It has no thread of its own, and is for its loop's thread unless a method says otherwise.
class Call {
 public:
  using Deadline = std::optional<std::chrono::system_clock::time_point>;

  /// `post` leads to its loop, and must outlive it.
  explicit Call(const io::Post& post) : post_(post) {}

  /// No other call has it.
  std::uint64_t number() const { return number_; }
  const io::Post& post() const { return post_; }
  Deadline deadline() const { return deadline_; }
  void set_deadline(Deadline deadline) { deadline_ = deadline; }
  /// Whether the client has gone, or its deadline has passed. Safe on any thread.
  bool is_cancelled() const { return cancelled_; }
  /// Lets the call's work go on even if it is cancelled, as a commit's must.
  void outlive_client() { outlives_client_ = true; }
  bool is_abandoned() const { return cancelled_ && !outlives_client_; }

  /// Awaits `result`. If the call is abandoned first, it calls `give_up`, which should complete
  /// that if it can. Only a call that outlives its client may have several such waits at once.
  template <class Result>
  io::Task<Result> wait_for(const io::Pending<Result>& result, std::function<void()> give_up) {
    if (is_abandoned()) give_up();
    give_up_ = std::move(give_up);
    Result value = co_await result;
    give_up_ = nullptr;
    co_return value;
  }

 protected:
  void cancel() {
    cancelled_ = true;
    if (is_abandoned() && give_up_) std::exchange(give_up_, nullptr)();
  }

 private:
  static std::uint64_t next_number() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
  }

  const io::Post& post_;
  const std::uint64_t number_ = next_number();
  Deadline deadline_;
  std::function<void()> give_up_;
  bool outlives_client_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace tiltyard::server
