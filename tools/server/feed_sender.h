// Sends a table's change feed to one call.
#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/feed.h"
#include "tiltyard/service.pb.h"
#include "tools/server/call.h"
#include "tools/server/codec.h"
#include "tools/server/health.h"
#include "tools/server/tables.h"

namespace tiltyard::server {

/// It has a thread only while it reads events. At the end of the log the call sleeps.
class FeedSender {
 public:
  FeedSender(Call& call, const v1::FeedRequest& request, Tables& tables, Codec& codec,
             Health& health)
      : call_(call), request_(request), tables_(tables), codec_(codec), health_(health) {}

  io::Task<absl::Status> send(const TablePin& pin);
  bool has_sent_events() const { return has_sent_events_; }

 private:
  /// Reads some events into `batch_`, and returns whether it reached the end of the log.
  absl::StatusOr<bool> read_batch(Feed& feed);

  Call& call_;
  const v1::FeedRequest& request_;
  Tables& tables_;
  Codec& codec_;
  Health& health_;
  std::vector<Reply> batch_;
  bool has_caught_up_ = false;
  bool has_sent_events_ = false;
};

}  // namespace tiltyard::server
