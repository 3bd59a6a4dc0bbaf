// One segment of the archive, and what has been read of its index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/log/segment.h"
#include "core/log/segment_index.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Frames that passed their checksums, and the bytes that they view.
struct FrameBlock {
  std::unique_ptr<std::string> bytes;
  std::vector<core::FrameView> frames;
};

/// Possible matches of a lookup: a record's offset, and the position of a key that it may have.
using UuidCandidates = std::multimap<std::uint64_t, std::size_t>;

/// NotFound from any call means that the segment is gone. DataLoss names the file and position.
/// An index that is missing or unsound is built again, in memory.
class SegmentFile {
 public:
  SegmentFile(Files files, const core::SegmentName& name, const core::ArchiveTuning& tuning);

  /// Makes this segment read its frames from the front of a torn file, out of which it was
  /// salvaged.
  void set_torn_file(std::string path) { path_ = std::move(path); }
  const std::string& path() const { return path_; }
  bool is_salvaged() const { return path_ != name_.path(); }
  /// Caches what later lookups need from an index that was just written.
  void adopt_index(std::string_view index, bool keep_filters);
  /// Returns the index if it had to be rebuilt because its file is missing or unsound, or else
  /// null. A small segment has no index file, so for one it is always null.
  const std::string* index_to_save() const;
  /// About how much memory is taken by what has been read of the index.
  std::size_t cached_bytes() const;
  /// Frees that memory.
  void forget_index();

  Task<absl::StatusOr<FrameBlock>> read_whole() const;
  /// Reads at least the frames that hold the offsets `first` to `last`, and more up to about
  /// `min_bytes` if the segment has them.
  Task<absl::StatusOr<FrameBlock>> read(std::uint64_t first, std::uint64_t last,
                                        std::size_t min_bytes);
  /// The frames around that of `version`.
  Task<absl::StatusOr<FrameBlock>> read_near_version(std::uint64_t version);

  /// Returns those of `positions`, which is not empty, whose keys the segment's Bloom filters may
  /// hold. It makes one read at most, so that many segments can be probed together. It returns
  /// nothing if the index file is missing or unsound, and the caller must then call
  /// `rebuild_index`. With `keep_filters` it reads and caches all the filters, and otherwise reads
  /// only the run of them that these keys need.
  Task<absl::StatusOr<std::optional<std::vector<std::size_t>>>> probe_filters(
      std::span<const core::UuidKey> keys, std::span<const std::size_t> positions,
      bool keep_filters);
  Task<absl::Status> rebuild_index();
  /// Does the same as `probe_filters` without I/O. The filters must be cached, as they are after
  /// `rebuild_index`.
  std::vector<std::size_t> probe_cached_filters(std::span<const core::UuidKey> keys,
                                                std::span<const std::size_t> positions) const;
  /// Looks the keys at `positions` up in the index, and returns the records that may match them.
  Task<absl::StatusOr<UuidCandidates>> candidates(std::span<const core::UuidKey> keys,
                                                  std::vector<std::size_t> positions);
  /// The trace of each record, in no order.
  Task<absl::StatusOr<std::vector<core::UuidTrace>>> traces();

 private:
  bool is_small() const { return name_.size < tuning_.small_segment_bytes; }

  /// `filters` are sound, start at byte `start` of the index, and include those of the keys.
  std::vector<std::size_t> probe(std::string_view filters, std::uint64_t start,
                                 std::span<const core::UuidKey> keys,
                                 std::span<const std::size_t> positions) const;
  /// Reads one section of the index. Returns nothing if the index file is missing or unsound.
  Task<absl::StatusOr<std::optional<std::string>>> try_section(core::ByteRange range) const;
  Task<absl::StatusOr<std::string>> section(core::ByteRange range);
  Task<absl::Status> load_directory();
  /// Reads the frames between two seek points.
  Task<absl::StatusOr<FrameBlock>> read_between(int first, int end) const;

  Files files_;
  core::SegmentName name_;
  std::string path_;
  core::ArchiveTuning tuning_;
  core::SegmentIndex index_;
  /// The part of the index that is in memory: nothing, its filters, or all of it if it has no sound
  /// file.
  std::string cached_index_;
  /// Empty until it is needed.
  pb::SegmentDirectory directory_;
};

}  // namespace tiltyard::io
