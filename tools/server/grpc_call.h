// One gRPC call of any method, as a stream of bytes each way.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <google/protobuf/message.h>
#include <grpcpp/generic/async_generic_service.h>

#include "tools/server/call.h"
#include "tools/server/event_loop.h"
#include "tools/server/silent_calls.h"
#include "tools/server/unsent_replies.h"

namespace tiltyard::server {

/// An encoded message, which counts as unsent while this exists. Its call must outlive it.
struct Reply {
  grpc::ByteBuffer bytes;
  UnsentReplies::Charge charge;
};

/// One read and one write may be under way at a time.
class GrpcCall : public Call {
 public:
  GrpcCall(const EventLoop& loop, SilentCalls& silent_calls, UnsentReplies& unsent)
      : Call(loop.post()),
        loop_(loop),
        silence_(silent_calls, context_),
        unsent_(unsent, context_) {}

  /// Waits for a client's call, and becomes that. False if the server has shut down instead.
  /// Otherwise `finish` must be awaited before this is destroyed.
  io::Task<bool> arrive(grpc::AsyncGenericService& service);
  io::Task<io::Nothing> finish(grpc::Status status);

  const grpc::GenericServerContext& context() const { return context_; }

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
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  SilentCalls::Account silence_;
  UnsentReplies::Account unsent_;
  std::optional<Reply> answer_;
  const std::shared_ptr<Signal> woken_ = std::make_shared<Signal>();
  Signal ended_;
  io::Task<io::Nothing> watch_;
  bool has_written_ = false;
};

}  // namespace tiltyard::server
