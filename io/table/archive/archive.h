// The log's archive: immutable segments under `_tiltyard/log/`, which Lance's cleanup leaves alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/frame.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "io/table/archive/catalog.h"
#include "tiltyard/commit_log.h"

namespace tiltyard::io {

/// A record, and where it stands in the log.
struct LoggedRecord {
  std::uint64_t offset = 0;
  std::uint64_t epoch = 0;
  pb::LogRecord record;
};

/// One reader's and writer's view of the archive. Any number of them, in any processes, may work
/// on one table. Each runs one call at a time, and lists again by itself when a segment that it
/// wanted has been merged away.
class Archive {
 public:
  explicit Archive(Files files, const core::ArchiveTuning& tuning = {});

  /// Lists the segments. If the newest was cut short, only its whole frames count.
  Task<absl::Status> refresh();

  /// The offsets held, as of the last listing or `add`: in order, with a gap between neighbours.
  std::vector<OffsetRange> ranges() const;

  /// The frames from the one that holds `offset`, or else the next after it, in order and each
  /// once, until about `max_bytes` are read. It reads on past gaps. None only at the end.
  Task<absl::StatusOr<std::vector<core::FramePtr>>> read(std::uint64_t offset,
                                                         std::size_t max_bytes);
  /// Null if no archived frame is of that version.
  Task<absl::StatusOr<core::FramePtr>> frame_of_version(std::uint64_t version);
  /// For each uuid its record, if it is archived. Absent uuids rarely cost any I/O.
  Task<absl::StatusOr<std::vector<std::optional<LoggedRecord>>>> find(
      std::vector<std::string> uuids);

  /// Makes confirmed frames durable here, and merges small segments. The frames are in order, and
  /// may have gaps between them or be archived already. A merge that fails waits for a later call,
  /// and is an error only the first time that it meets some damage.
  Task<absl::Status> add(std::vector<core::FramePtr> frames);

 private:
  using Frames = std::vector<core::FramePtr>;
  using Found = std::vector<std::optional<LoggedRecord>>;

  /// Repeats `attempt()` while segments are merged away under it, or its reads may have been spoilt
  /// on their way.
  template <class Attempt>
  auto persist(Attempt attempt) -> decltype(attempt());
  /// As `refresh`, but it is DataLoss if offsets that were held are gone.
  Task<absl::Status> refresh_without_loss();

  Task<absl::StatusOr<Frames>> try_read(std::uint64_t offset, std::size_t max_bytes);
  Task<absl::Status> try_load_near_version(std::uint64_t version);
  Task<absl::StatusOr<Found>> try_find(const std::vector<std::string>& uuids);
  Task<absl::StatusOr<std::vector<std::vector<std::size_t>>>> screen(
      std::span<const core::UuidKey> keys);
  absl::StatusOr<core::FramePtr> parse(const core::FrameView& frame) const;

  bool keeps_filters() const;

  Files files_;
  core::ArchiveTuning tuning_;
  Catalog catalog_;
  /// Damaged segments, which merges pass over.
  std::set<core::SegmentName> unmergeable_;
  /// Neighbours of the last frame that was sought by version, as the next is likely among them.
  Frames recent_;
  std::size_t uuids_sought_ = 0;
};

}  // namespace tiltyard::io
