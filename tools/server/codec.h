// Turns requests' bytes into messages, within one budget of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include "tools/server/call.h"
#include "tools/server/quota.h"
#include "tools/server/table_shares.h"
#include "tools/server/workers.h"

namespace tiltyard::server {

/// What needs more memory than the budget will ever give is InvalidArgument, and what needs more
/// than is free now is ResourceExhausted. An eighth of the budget is kept for small requests, so
/// that large ones cannot shut them out, and no table may take all of either part. Safe on any
/// thread.
class Codec {
 public:
  /// A request that is queued behind others of its stream has no claim on that eighth.
  enum class Turn : std::uint8_t { kFirst, kQueued };

  Codec(std::size_t max_message_bytes, Quota& memory);

  /// A share that holds nothing yet.
  Quota::Share no_memory() { return Quota::Share(memory_); }

  /// Parses `bytes`, which may be compressed, and empties them. Before that it grows `memory` to
  /// all that the request will take, so keep that until the request has been answered.
  io::Task<absl::Status> decode(Call& call, grpc::ByteBuffer& bytes, Turn turn,
                                google::protobuf::Message& request, Quota::Share& memory);
  /// Makes `memory` just what `bytes` take while they wait to be decoded. False if there is no
  /// room.
  static bool keep_undecoded(const grpc::ByteBuffer& bytes, Quota::Share& memory);
  /// Grows `memory` to at least `size`.
  static absl::Status reserve(Quota::Share& memory, std::size_t size, Turn turn);
  /// Whether a request was refused for needing more memory than any one may have.
  static bool never_fits(const absl::Status& refusal);
  /// Counts a decoded request's memory against its table. Keep the share as long as the memory.
  absl::StatusOr<TableShares::Share> charge_table(const std::string& table,
                                                  const Quota::Share& memory, Turn turn);

  /// Runs `work` on a request that holds `memory`: at once if that is little, or else off the loop.
  template <class Work>
  io::Task<absl::Status> process(Call& call, const Quota::Share& memory, const Work& work) {
    if (memory.size() <= kSmallRequestBytes) co_return work();
    const auto result = workers_.run(lane_for(memory), call, work);
    co_return co_await result;
  }

 private:
  static constexpr std::size_t kSmallRequestBytes = 256 << 10;

  static std::string lane_for(const Quota::Share& memory);
  static bool is_small(std::size_t size, Turn turn) {
    return size <= kSmallRequestBytes && turn == Turn::kFirst;
  }
  /// Nothing if that would take more than `max_memory`.
  absl::StatusOr<std::optional<std::string>> inflate(std::string_view compressed,
                                                     std::size_t max_memory, Turn turn,
                                                     Quota::Share& memory) const;

  const std::size_t max_message_bytes_;
  Quota& memory_;
  /// Apart, so that a table's large requests cannot shut out its own small ones.
  TableShares small_shares_;
  TableShares large_shares_;
  Workers workers_;
};

}  // namespace tiltyard::server
