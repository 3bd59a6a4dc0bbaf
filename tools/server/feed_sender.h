// Sends a table's change feed to one call.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/feed.h"
#include "tools/server/grpc_call.h"
#include "tools/server/health.h"
#include "tools/server/tables.h"

namespace tiltyard::server {

/// It has a thread only while it reads events. At the end of the log the call sleeps.
class FeedSender {
 public:
  /// As in `v1::FeedRequest`.
  struct Request {
    std::uint64_t from_offset = 0;
    bool follow = false;
    bool bitmaps = false;
  };

  FeedSender(GrpcCall& call, Request request, Tables& tables, Health& health)
      : call_(call), request_(request), tables_(tables), health_(health) {}

  io::Task<absl::Status> send(const TablePin& pin);
  bool has_sent_events() const { return has_sent_events_; }

 private:
  /// Reads some events into `batch_`, and returns whether it reached the end of the log.
  absl::StatusOr<bool> read_batch(Feed& feed);

  GrpcCall& call_;
  const Request request_;
  Tables& tables_;
  Health& health_;
  std::vector<Reply> batch_;
  bool has_caught_up_ = false;
  bool has_sent_events_ = false;
};

}  // namespace tiltyard::server
