// Conversions between the library's values and the service's messages.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/status.h>

#include "tiltyard/feed.h"
#include "tiltyard/outcome.h"
#include "tiltyard/service.pb.h"
#include "tiltyard/snapshot.h"
#include "tiltyard/transaction.h"
#include "tiltyard/upkeep.h"

namespace tiltyard::server {

absl::StatusOr<Transaction> from_message(v1::StagedTransaction staged);

LeaseOptions from_message(const v1::TakeLeaseRequest& request);

v1::UpkeepReport to_message(const UpkeepReport& report);
grpc::Status to_message(const absl::Status& status);
v1::Outcome to_message(const Outcome& outcome);
v1::Snapshot to_message(const Snapshot& snapshot, bool with_fragments);
/// `bitmaps` is the request's. Without it, an entry with too many rows to list is refused.
absl::StatusOr<v1::LogEntry> to_message(LogEntry entry, bool bitmaps = false);
absl::StatusOr<v1::FeedEvent> to_message(FeedEvent event, std::uint64_t next_offset,
                                         bool bitmaps = false);

}  // namespace tiltyard::server
