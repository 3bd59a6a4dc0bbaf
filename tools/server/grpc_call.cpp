#include "tools/server/grpc_call.h"

#include <utility>

namespace tiltyard::server {
namespace {

/// What a reply takes beside its bytes: its buffer, and the coroutine that holds it in a stream.
constexpr std::size_t kReplyOverheadBytes = 1024;

}  // namespace

io::Task<bool> GrpcCall::arrive(grpc::AsyncGenericService& service) {
  Signal arrived;
  context_.AsyncNotifyWhenDone(&ended_);
  service.RequestCall(&context_, &stream_, &loop_.queue(), &loop_.queue(), &arrived);
  const bool started = co_await arrived.wait();
  if (!started) co_return false;
  if (const auto end = context_.deadline(); end != decltype(end)::max()) set_deadline(end);
  watch_ = watch_for_end();
  co_return true;
}

io::Task<io::Nothing> GrpcCall::finish(grpc::Status status) {
  const SilentCalls::Wait wait(silence_);
  Signal finished;
  if (answer_ && status.ok()) {
    stream_.WriteAndFinish(answer_->bytes, {}, status, &finished);
  } else {
    stream_.Finish(status, &finished);
  }
  co_await finished.wait();
  co_return co_await watch_;
}

io::Task<std::optional<grpc::ByteBuffer>> GrpcCall::read() {
  const SilentCalls::Wait wait(silence_);
  Signal done;
  std::optional<grpc::ByteBuffer> bytes(std::in_place);
  stream_.Read(&*bytes, &done);
  const bool has_message = co_await done.wait();
  if (!has_message) bytes.reset();
  co_return bytes;
}

Reply GrpcCall::encode(const google::protobuf::Message& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {grpc::ByteBuffer(&slice, 1),
          UnsentReplies::Charge(unsent_, kReplyOverheadBytes + slice.size())};
}

io::Task<io::Nothing> GrpcCall::write(Reply reply, bool more_follow) {
  const SilentCalls::Wait wait(silence_);
  Signal done;
  grpc::WriteOptions options;
  // The first write carries the headers, and would not end while they lay in a buffer.
  if (std::exchange(has_written_, true) && more_follow) options.set_buffer_hint();
  stream_.Write(reply.bytes, options, &done);
  co_await done.wait();
  co_return io::Nothing{};
}

std::function<void()> GrpcCall::waker() const {
  return [post = post(), woken = woken_] { post([woken] { woken->set(); }); };
}

io::Task<io::Nothing> GrpcCall::watch_for_end() {
  co_await ended_.wait();
  if (context_.IsCancelled()) cancel();
  woken_->set();
  co_return io::Nothing{};
}

}  // namespace tiltyard::server
