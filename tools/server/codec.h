// Turns requests' bytes into messages, and replies into bytes, within one budget of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>

#include "tools/server/call.h"
#include "tools/server/quota.h"
#include "tools/server/workers.h"

namespace tiltyard::server {

/// What needs more memory than the budget will ever give is InvalidArgument, and what needs more
/// than is free now is ResourceExhausted. An eighth of the budget is kept for small requests, so
/// that large ones cannot shut them out. Safe on any thread.
class Codec {
 public:
  /// A request that is queued behind others of its stream has no claim on that eighth.
  enum class Turn : std::uint8_t { kFirst, kQueued };

  Codec(std::size_t max_message_bytes, Quota& memory);

  /// A share that holds nothing yet.
  Quota::Share no_memory() { return Quota::Share(memory_); }

  /// Parses `bytes`, which may be compressed, and empties them. Before that it grows `memory` to
  /// all that the request will take, so keep that until the request has been answered.
  io::Task<absl::Status> decode(const Call& call, grpc::ByteBuffer& bytes, Turn turn,
                                google::protobuf::Message& request, Quota::Share& memory);
  /// Reads a call's only request, and decodes it.
  io::Task<absl::Status> receive(Call& call, google::protobuf::Message& request,
                                 Quota::Share& memory);

  /// Runs `work` on a request that holds `memory`: at once if that is little, or else off the loop.
  template <class Work>
  io::Task<absl::Status> process(const Call& call, const Quota::Share& memory, const Work& work) {
    if (memory.size() <= kSmallRequestBytes) co_return work();
    const auto result = workers_.run(lane_for(memory), call.post(), work);
    co_return co_await result;
  }

  /// It takes memory from the budget if the reply is large.
  absl::StatusOr<Reply> encode(const google::protobuf::Message& reply);
  /// For a reply that must not be refused. It keeps what it needs of its request's memory.
  static Reply encode(const google::protobuf::Message& reply, Quota::Share memory);

 private:
  static constexpr std::size_t kSmallRequestBytes = 256 << 10;

  static std::string lane_for(const Quota::Share& memory);
  absl::Status reserve(Quota::Share& memory, std::size_t size, Turn turn) const;
  absl::StatusOr<std::string> inflate(std::string_view compressed, Turn turn,
                                      Quota::Share& memory) const;

  const std::size_t max_message_bytes_;
  Quota& memory_;
  /// The most that one request, or all the large ones together, may take.
  const std::size_t large_limit_;
  Workers workers_;
};

}  // namespace tiltyard::server
