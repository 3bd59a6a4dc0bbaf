// The change feed: a table's committed transactions, in order.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/options.h"
#include "tiltyard/transaction.h"

namespace tiltyard {

namespace api {
class FeedReader;
}

/// The rows that a step removed from one fragment, by their offsets just before the step.
struct RemovedRows {
  /// Decodes `bitmap` into offsets, in ascending order.
  absl::StatusOr<std::vector<std::uint32_t>> offsets() const;

  std::uint32_t fragment = 0;
  std::uint64_t count = 0;
  /// The offsets in Roaring's portable format.
  std::string bitmap;
};

/// What a row write did. The log does not hold its values.
struct AppliedRowWrite {
  RowWriteKind kind = RowWriteKind::kInsert;
  std::uint64_t inserted = 0;
  std::uint64_t updated = 0;
  std::uint64_t deleted = 0;
  /// Its rows are the `rows_written` from `first_row` on. That leaves out any that a later row
  /// write of the same version replaced or deleted, since no version shows those.
  RowAddress first_row;
  std::uint64_t rows_written = 0;

  friend bool operator==(const AppliedRowWrite&, const AppliedRowWrite&) = default;
};

/// One operation as it was applied: after any rebase, and with its new fragments numbered.
struct AppliedStep {
  pb::Transaction transaction;
  /// The rows that it deleted or moved away.
  std::vector<RemovedRows> removed_rows;
  /// Set for a row write. A version's row writes share a fragment, which only the `transaction` of
  /// the first to have rows in it lists.
  std::optional<AppliedRowWrite> row_write;
};

/// One committed submission.
struct LogEntry {
  std::uint64_t offset = 0;
  std::uint64_t epoch = 0;
  /// The version that holds this submission, perhaps together with others.
  std::uint64_t version = 0;
  std::string uuid;
  /// Lance's name for the operation, such as "Append". Those of an atomic commit are joined by "+".
  std::string operation;
  Properties properties;
  /// One step for each transaction, so there are several for an atomic commit.
  std::vector<AppliedStep> steps;
  /// The timestamp of its version. Nothing if it was logged by a release that did not record that.
  std::optional<std::chrono::sys_time<std::chrono::milliseconds>> committed_at;
};

/// Offsets from `first_offset` up to, but not including, `end_offset`, whose entries are lost:
/// cleanup removed their versions before they were archived, or a repair set them aside. They did
/// commit.
struct LogGap {
  std::uint64_t first_offset = 0;
  std::uint64_t end_offset = 0;

  friend bool operator==(const LogGap&, const LogGap&) = default;
};

/// Versions `first` to `last`, which stock Lance writers made, so the log has nothing on them. One
/// run of such versions may be reported in several parts. Versions that come just before a gap in
/// the log are not reported.
struct ForeignVersions {
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  friend bool operator==(const ForeignVersions&, const ForeignVersions&) = default;
};

using FeedEvent = std::variant<LogEntry, LogGap, ForeignVersions>;

/// A cursor in the log. It reads the store, so it sees every process's commits and never delays
/// one. The feeds that wait at the end of a table's log share one reader, which this coordinator's
/// commits wake, and which looks for others' about ten times a second. For one thread at a time.
class Feed {
 public:
  Feed(Feed&& other) noexcept;
  Feed& operator=(Feed&& other) noexcept;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// The next event. At the end of the log it waits up to `timeout` for more, and then returns
  /// nothing, which means that everything committed before the call has been returned. After an
  /// error the feed is where it was, and can be asked again.
  ///
  /// It is NotFound while there is no table, and OutOfRange while the feed's offset is past the end
  /// of the log. The end itself is a good place to start. If the table is dropped, made again or
  /// restored from a backup, `is_table_replaced` recognizes the error, and it is for good.
  absl::StatusOr<std::optional<FeedEvent>> next(Duration timeout = Duration::zero());
  /// `next`, for a caller that has no thread to wait with. It may read the store, but at the end of
  /// the log as last seen it returns nothing at once. Then `ready` is called, at most once, when it
  /// is time to ask again. That may be on any thread, before this returns, or just after the feed
  /// has been destroyed. So `ready` may only signal, and must not own the feed or its table.
  absl::StatusOr<std::optional<FeedEvent>> next_or_notify(std::function<void()> ready);

  /// The offset from which a new feed would go on where this one is.
  std::uint64_t offset() const;

 private:
  friend class Table;

  explicit Feed(std::unique_ptr<api::FeedReader> reader);

  std::unique_ptr<api::FeedReader> reader_;
};

}  // namespace tiltyard
