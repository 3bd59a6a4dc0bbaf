#include "tools/server/codec.h"

#include <optional>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "tools/server/decoded_size.h"

namespace tiltyard::server {
namespace {

/// What any request takes: its call, its coroutines and its place in the queues.
constexpr std::size_t kRequestOverheadBytes = 4096;
constexpr std::size_t kReplyOverheadBytes = 1024;
/// A call holds few replies at a time, so the limits on calls bound those up to this size.
constexpr std::size_t kSmallReplyBytes = 64 << 10;
/// Bytes are held as they came and in one piece, and take no less once parsed.
constexpr std::size_t kLeastBytesPerByte = 3;
/// Requests past this size have threads of their own, since one can take seconds.
constexpr std::size_t kHugeRequestBytes = 32 * core::kMiB;

/// gRPC would inflate a request without any bound, so it is told not to, and then does not say
/// which are compressed. But neither gzip's first byte nor zlib's is the tag of a request's field.
bool is_compressed(std::string_view bytes) {
  return bytes.starts_with("\x1F\x8B") || bytes.starts_with('\x78');
}

grpc::ByteBuffer bytes_of(const google::protobuf::Message& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

}  // namespace

Codec::Codec(std::size_t max_message_bytes, Quota& memory)
    : max_message_bytes_(max_message_bytes),
      memory_(memory),
      large_limit_(memory.limit() / 8 * 7),
      workers_(/*threads=*/4, /*threads_per_lane=*/2) {}

io::Task<absl::Status> Codec::decode(const Call& call, grpc::ByteBuffer& bytes, Turn turn,
                                     google::protobuf::Message& request, Quota::Share& memory) {
  const absl::Cleanup empty = [&bytes] { bytes.Clear(); };
  CO_RETURN_IF_ERROR(
      reserve(memory, kRequestOverheadBytes + kLeastBytesPerByte * bytes.Length(), turn));
  grpc::Slice slice;
  std::string inflated;
  std::string_view wire;
  const auto flatten = [&] {
    if (bytes.Length() > 0 && !bytes.DumpToSingleSlice(&slice).ok())
      return absl::InternalError("gRPC gave no request");
    bytes.Clear();
    wire = {reinterpret_cast<const char*>(slice.begin()), slice.size()};
    // So that inflating, which may take long, does not count as a small request's work.
    return is_compressed(wire) ? reserve(memory, kSmallRequestBytes + 1, turn) : absl::OkStatus();
  };
  std::size_t size = 0;
  const auto measure = [&]() -> absl::Status {
    if (is_compressed(wire)) {
      ASSIGN_OR_RETURN(inflated, inflate(wire, turn, memory));
      wire = inflated;
    }
    size = kRequestOverheadBytes + decoded_size(wire, *request.GetDescriptor(), large_limit_);
    return reserve(memory, size, turn);
  };
  const auto parse = [&] {
    if (core::decode(wire, request)) return absl::OkStatus();
    return core::invalid("the request is no %s", request.GetDescriptor()->name());
  };
  CO_RETURN_IF_ERROR(co_await process(call, memory, flatten));
  CO_RETURN_IF_ERROR(co_await process(call, memory, measure));
  CO_RETURN_IF_ERROR(co_await process(call, memory, parse));
  memory.shrink_to(size);
  co_return absl::OkStatus();
}

io::Task<absl::Status> Codec::receive(Call& call, google::protobuf::Message& request,
                                      Quota::Share& memory) {
  std::optional<grpc::ByteBuffer> bytes = co_await call.read();
  if (!bytes) co_return core::invalid("the call has no request");
  co_return co_await decode(call, *bytes, Turn::kFirst, request, memory);
}

absl::StatusOr<Reply> Codec::encode(const google::protobuf::Message& reply) {
  Quota::Share memory(memory_);
  const std::size_t size = reply.ByteSizeLong();
  if (size > kSmallReplyBytes) RETURN_IF_ERROR(reserve(memory, size, Turn::kQueued));
  return Reply{bytes_of(reply), std::move(memory)};
}

Reply Codec::encode(const google::protobuf::Message& reply, Quota::Share memory) {
  const grpc::ByteBuffer bytes = bytes_of(reply);
  memory.shrink_to(kReplyOverheadBytes + bytes.Length());
  return {bytes, std::move(memory)};
}

std::string Codec::lane_for(const Quota::Share& memory) {
  return memory.size() > kHugeRequestBytes ? "huge" : "large";
}

absl::Status Codec::reserve(Quota::Share& memory, std::size_t size, Turn turn) const {
  if (size > large_limit_) {
    return core::invalid(
        "the message would take more than the %d MiB of memory that one may: send less at a time, "
        "or raise the server's --max-request-memory",
        large_limit_ / core::kMiB);
  }
  const bool is_small = size <= kSmallRequestBytes && turn == Turn::kFirst;
  if (memory.grow_to(size, is_small ? memory_.limit() : large_limit_)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "overload: requests hold %d MiB of memory, where --max-request-memory is %d, and this needs "
      "%d KiB",
      memory_.used() / core::kMiB, memory_.limit() / core::kMiB, size >> 10));
}

absl::StatusOr<std::string> Codec::inflate(std::string_view compressed, Turn turn,
                                           Quota::Share& memory) const {
  google::protobuf::io::ArrayInputStream source(compressed.data(),
                                                static_cast<int>(compressed.size()));
  google::protobuf::io::GzipInputStream stream(&source);
  std::string inflated;
  const void* chunk = nullptr;
  for (int length = 0; stream.Next(&chunk, &length);) {
    const std::size_t size = inflated.size() + length;
    if (size > max_message_bytes_) {
      return core::invalid("once inflated, the request is larger than max (%d bytes)",
                           max_message_bytes_);
    }
    RETURN_IF_ERROR(reserve(memory, compressed.size() + kLeastBytesPerByte * size, turn));
    inflated.append(static_cast<const char*>(chunk), length);
  }
  // A request that was cut short could parse as one that does less.
  if (stream.ZlibErrorCode() != Z_STREAM_END)
    return core::invalid("the compressed request is damaged");
  return inflated;
}

}  // namespace tiltyard::server
