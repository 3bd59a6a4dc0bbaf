// One segment of the archive, and what has been read of its index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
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
  std::unique_ptr<const std::string> bytes;
  std::vector<core::FrameView> frames;
};

/// The offsets of records, each with the position of a key that it may have.
using UuidCandidates = std::multimap<std::uint64_t, std::size_t>;

/// NotFound from any call means that the segment is gone. DataLoss names the file and position.
/// An index that is missing or unsound is built again, in memory.
class SegmentFile {
 public:
  SegmentFile(Files files, const core::SegmentName& name, const core::ArchiveTuning& tuning);

  /// The frames lie at the front of another file, which was cut short after them.
  void set_torn_file(std::string path) { path_ = std::move(path); }
  bool is_salvaged() const { return path_ != name_.path(); }
  /// Takes what it needs from an index that was just written.
  void adopt_index(std::string index, bool keep_filters);
  /// An index that should have a file, and had no sound one.
  const std::string* index_to_save() const;

  Task<absl::StatusOr<FrameBlock>> read_whole() const;
  /// At least the frames that hold the offsets `first` to `last`, and about `min_bytes` if it can.
  Task<absl::StatusOr<FrameBlock>> read(std::uint64_t first, std::uint64_t last,
                                        std::size_t min_bytes);
  /// The frames around that of `version`.
  Task<absl::StatusOr<FrameBlock>> read_near_version(std::uint64_t version);

  /// The positions of the keys that its filters let through. It reads only little, so that all
  /// segments can be asked together, and gives nothing if that takes `rebuild_index` first.
  /// Without `keep_filters` it reads only the filters that these keys need.
  Task<absl::StatusOr<std::optional<std::vector<std::size_t>>>> screen(
      std::span<const core::UuidKey> keys, bool keep_filters);
  Task<absl::Status> rebuild_index();
  /// As `screen`, once the index has been rebuilt.
  std::vector<std::size_t> screen_in_memory(std::span<const core::UuidKey> keys) const;
  /// For the keys at `positions`.
  Task<absl::StatusOr<UuidCandidates>> candidates(std::span<const core::UuidKey> keys,
                                                  std::vector<std::size_t> positions);

 private:
  bool is_small() const { return name_.size < tuning_.small_segment_bytes; }

  /// Nothing if the index file is missing or unsound.
  Task<absl::StatusOr<std::optional<std::string>>> try_section(core::ByteRange range) const;
  Task<absl::StatusOr<std::string>> section(core::ByteRange range);
  Task<absl::Status> load_directory();
  /// Between two seek points.
  Task<absl::StatusOr<FrameBlock>> read_between(int first, int end) const;

  Files files_;
  core::SegmentName name_;
  std::string path_;
  core::ArchiveTuning tuning_;
  core::SegmentIndex index_;
  /// The front of the index: none of it, its filters, or all of it when it has no sound file.
  std::string resident_;
  /// Empty until it is needed.
  pb::SegmentDirectory directory_;
};

}  // namespace tiltyard::io
