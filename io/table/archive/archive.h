// The log's archive: immutable segments under `_tiltyard/log/`, which Lance's cleanup leaves alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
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

/// A handle for reading and writing the archive. Any number of them, in any processes, may work on
/// one table. Each runs one call at a time, and lists the folder again by itself when a segment
/// that it wanted has been merged away. If that listing lacks offsets that the one before had, as
/// after a repair, the call fails with DataLoss, and later calls go by the new listing.
class Archive {
 public:
  /// What a call does on finding that the oldest segments have gone, as they do at the log's
  /// horizon. Whoever rules uuids out has to know of it.
  enum class OnTrim : std::uint8_t { kFail, kGoOn };

  explicit Archive(Files files, const core::ArchiveTuning& tuning = {},
                   OnTrim on_trim = OnTrim::kFail);

  /// Lists the segments. If the newest was cut short, only its whole frames count.
  Task<absl::Status> refresh();

  /// The ranges of offsets that the archive held at the last listing or `add`. They are in order,
  /// and adjacent ranges are joined.
  std::vector<OffsetRange> ranges() const;

  /// The version of the newest frame, or 0.
  std::uint64_t last_version() const;

  /// Reads about `max_bytes` of frames, in order and each once. It starts with the frame that holds
  /// `offset`, or else the next one after it, and reads on past gaps. The result is empty only at
  /// the end of the archive.
  Task<absl::StatusOr<std::vector<core::FramePtr>>> read(std::uint64_t offset,
                                                         std::size_t max_bytes);
  /// Null if no archived frame is of that version.
  Task<absl::StatusOr<core::FramePtr>> frame_of_version(std::uint64_t version);
  /// Returns each uuid's record, if it is archived. While the log's filters fit in
  /// `max_filter_bytes`, a uuid that is absent rarely costs any I/O. After that it costs a read of
  /// each combined index.
  Task<absl::StatusOr<std::vector<std::optional<LoggedRecord>>>> find(
      std::vector<std::string> uuids);
  /// Whether the uuid may be one whose record a repair gave up, as of the last listing.
  bool may_have_lost(std::string_view uuid) const { return catalog_.lost_uuids().may_hold(uuid); }
  /// The memory that this handle keeps for segments' indices.
  std::size_t cached_bytes() const { return catalog_.cached_bytes(); }

  /// Makes confirmed frames durable in the archive, and merges small segments. The frames must be
  /// in order, but may have gaps between them or be archived already. A merge that fails is left
  /// for a later call. It is reported only if it finds a damaged segment, and only the first time.
  Task<absl::Status> add(std::vector<core::FramePtr> frames);

 private:
  using Frames = std::vector<core::FramePtr>;
  using Found = std::vector<std::optional<LoggedRecord>>;

  /// Calls `attempt()`, and repeats it a bounded number of times. After NotFound it lists again
  /// first, since a segment has been merged away. After DataLoss it just repeats, since the bytes
  /// may have been corrupted in transit rather than in the store.
  template <class Attempt>
  auto with_retries(Attempt attempt) -> decltype(attempt());
  /// Lists the segments again, and fails with DataLoss if offsets that the archive held are gone.
  Task<absl::Status> refresh_without_loss();

  Task<absl::StatusOr<Frames>> try_read(std::uint64_t offset, std::size_t max_bytes);
  Task<absl::Status> try_load_near_version(std::uint64_t version);
  Task<absl::StatusOr<Found>> try_find(const std::vector<std::string>& uuids);
  absl::StatusOr<core::FramePtr> parse(const core::FrameView& frame) const;

  bool keeps_filters() const;

  Files files_;
  core::ArchiveTuning tuning_;
  OnTrim on_trim_;
  Catalog catalog_;
  /// Damaged segments, which merges pass over.
  std::set<core::SegmentName> unmergeable_;
  /// The frames around the last one that was looked up by version. The next lookup is likely to
  /// want one of them.
  Frames recent_;
  std::size_t uuids_sought_ = 0;
};

}  // namespace tiltyard::io
