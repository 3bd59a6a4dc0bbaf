// A place in the change feed: works out which event comes next.
#pragma once

#include <cstdint>
#include <optional>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "tiltyard/feed.h"

namespace tiltyard::core {

class FeedCursor {
 public:
  explicit FeedCursor(std::uint64_t offset) : offset_(offset) {}

  /// The offset of the next entry.
  std::uint64_t offset() const { return offset_; }

  /// Fails unless a log that ends at `tip` can be the one that the cursor is in. It is OutOfRange
  /// if the cursor started past that end, and `table_replaced` if it has seen another log.
  absl::Status check_within(const pb::LogMarker& tip) const;
  /// `table_replaced` unless `frame`, the first surviving one that ends after the cursor, agrees
  /// with what the cursor has passed. A table that was restored from a backup has the same
  /// identity, so once it has caught up only this tells.
  absl::Status check_continues(const Frame& frame) const;

  /// Returns the next gap, or run of other writers' versions, that comes before the next entry, and
  /// moves past it. Nothing if there is none. `tip` is the end of the log as of `version`. The
  /// caller has found that no frame survives between the cursor and that end.
  std::optional<FeedEvent> take_up_to(const pb::LogMarker& tip, std::uint64_t version);
  /// The same, for what comes before `frame`, the first surviving frame that ends after the cursor.
  std::optional<FeedEvent> take_up_to(const Frame& frame);
  /// `frame` holds the entry.
  void pass_entry(const Frame& frame);

 private:
  std::uint64_t offset_;
  /// The end of the newest frame that the cursor has been in or at the end of. Version 0 if none.
  pb::LogMarker seen_;
  /// No version up to this one is reported as another writer's again.
  std::uint64_t reported_version_ = 0;
};

/// `changes` are the record's own, or those in its `applied_file`.
absl::StatusOr<LogEntry> log_entry(std::uint64_t offset, std::uint64_t epoch,
                                   const pb::LogRecord& record, const pb::AppliedChanges& changes);

}  // namespace tiltyard::core
