// One gRPC call of any method, as a stream of bytes each way.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <absl/status/status.h>
#include <google/protobuf/message.h>
#include <grpcpp/generic/async_generic_service.h>

#include "tools/server/event_loop.h"
#include "tools/server/silent_calls.h"
#include "tools/server/unsent_replies.h"

namespace tiltyard::server {

inline absl::Status caller_has_gone() { return absl::CancelledError("the caller has gone"); }

/// An encoded message, which counts as unsent while this exists. Its call must outlive it.
struct Reply {
  grpc::ByteBuffer bytes;
  UnsentReplies::Charge charge;
};

/// It has no thread of its own, and is for its loop's thread unless a method says otherwise. One
/// read and one write may be under way at a time.
class Call {
 public:
  Call(const EventLoop& loop, SilentCalls& silent_calls, UnsentReplies& unsent,
       std::uint64_t number)
      : loop_(loop), silent_calls_(silent_calls), number_(number), unsent_(unsent, context_) {}

  /// Waits for a client's call, and becomes that. False if the server has shut down instead.
  /// Otherwise `finish` must be awaited before this is destroyed.
  io::Task<bool> arrive(grpc::AsyncGenericService& service);
  io::Task<io::Nothing> finish(grpc::Status status);

  /// No other call has it.
  std::uint64_t number() const { return number_; }
  const grpc::GenericServerContext& context() const { return context_; }
  const io::Post& post() const { return loop_.post(); }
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

  /// Nothing at the end of the client's requests.
  io::Task<std::optional<grpc::ByteBuffer>> read();
  /// Safe on any thread.
  Reply encode(const google::protobuf::Message& message);
  /// With `more_follow` it may stay in a buffer until the next one. It is lost if the client has
  /// gone.
  io::Task<io::Nothing> write(Reply reply, bool more_follow = false);
  /// Leaves a last message for `finish` to send along with an OK status. A worker that the call is
  /// waiting for may do this too.
  void answer(Reply reply) { answer_.emplace(std::move(reply)); }

  /// Waits until the call is woken or cancelled, unless that has happened since the last wait.
  auto sleep() { return woken_->wait(); }
  /// A function that wakes the call. It is safe on any thread, and after the call has ended.
  std::function<void()> waker() const;

 private:
  io::Task<io::Nothing> watch_for_end();

  const EventLoop& loop_;
  SilentCalls& silent_calls_;
  const std::uint64_t number_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  UnsentReplies::Account unsent_;
  std::optional<Reply> answer_;
  std::function<void()> give_up_;
  const std::shared_ptr<Signal> woken_ = std::make_shared<Signal>();
  Signal ended_;
  io::Task<io::Nothing> watch_;
  bool has_written_ = false;
  bool outlives_client_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace tiltyard::server
